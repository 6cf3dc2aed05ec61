#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ci_driver::results {

/// Where a test runner opens `message` with boilerplate, puts the line that says why before it.
[[nodiscard]] std::string lead_with_cause(std::string message);

/// `text` in at most `most` bytes. It loses its middle: the end of a log is what explains it.
[[nodiscard]] std::string keep_ends(std::string_view text, std::size_t most);

}  // namespace ci_driver::results
