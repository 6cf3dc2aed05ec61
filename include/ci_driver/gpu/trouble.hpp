#pragma once

#include <optional>
#include <string_view>

#include "ci_driver/base/names.hpp"

namespace ci_driver::gpu {

enum class Trouble { hang, memory_fault };
inline constexpr Names<Trouble, 2> k_troubles{{"GPU hang", "GPU memory fault"}};

/// What a line of a log says went wrong with a GPU, in the words of the vendors' runtimes.
[[nodiscard]] std::optional<Trouble> recognise_trouble(std::string_view line);

}  // namespace ci_driver::gpu
