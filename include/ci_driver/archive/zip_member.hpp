#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/base/byte_source.hpp"

namespace ci_driver::archive {

/// Reads one file of a zip archive into memory, or returns nothing if the archive has none called
/// `name`. It takes a few reads however large the archive is, so the archive may stay on a server.
/// Throws a UserError if the archive is damaged, or the file is longer than `limit`.
[[nodiscard]] std::optional<std::string> read_zip_member(const ByteSource& zip,
                                                         std::string_view name,
                                                         std::uint64_t limit);

}  // namespace ci_driver::archive
