#pragma once

#include <string>
#include <string_view>

#include "ci_driver/base/files.hpp"

namespace ci_driver::history {

/// The limit for a record or a blob, packed or not.
inline constexpr std::size_t k_largest_history_file = 128 * k_mebibyte;

/// One zstd frame with a checksum.
[[nodiscard]] std::string compress(std::string_view plain);
/// Throws `store::Damaged`.
[[nodiscard]] std::string decompress(std::string_view packed);

}  // namespace ci_driver::history
