#pragma once

#include <string>
#include <string_view>

#include "ci_driver/results/junit.hpp"

// Prepares a test runner's text for a result: valid UTF-8, without secrets or control characters,
// and of limited length.
namespace ci_driver::results {

inline constexpr std::string_view k_passed_on_retry =
    "it failed, and passed when it was tried again";

/// Cleans a name, or any other text whose start matters most. A long one loses its end.
[[nodiscard]] std::string clean_name(std::string_view text, const Censor& censor);

/// Cleans a failure's message. If it opens with boilerplate, the line that gives the cause is put
/// first. A long message loses its middle, since the end of a log usually explains the failure.
[[nodiscard]] std::string clean_failure(std::string_view text, const Censor& censor);

}  // namespace ci_driver::results
