#pragma once

#include <optional>
#include <string_view>

#include "ci_driver/base/names.hpp"

namespace ci_driver::gpu {

enum class GpuError { hang, memory_fault };
inline constexpr Names<GpuError, 2> k_gpu_errors{{"GPU hang", "GPU memory fault"}};

/// Returns the GPU error that a line of a log reports, going by the messages of the vendors'
/// runtimes.
[[nodiscard]] std::optional<GpuError> recognise_gpu_error(std::string_view line);

}  // namespace ci_driver::gpu
