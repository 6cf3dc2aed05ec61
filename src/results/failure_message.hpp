#pragma once

#include <string>
#include <string_view>

#include "ci_driver/results/junit.hpp"

// A test runner's text as a result holds it: valid, without secrets or controls, and not too long.
namespace ci_driver::results {

inline constexpr std::string_view k_passed_on_retry =
    "it failed, and passed when it was tried again";

/// For a name, or any other text whose start says most.
[[nodiscard]] std::string clean_name(std::string_view text, const Censor& censor);

/// For a failure's message. Where it opens with boilerplate, the line that says why is put first.
/// A long one loses its middle, since the end of a log is what explains it.
[[nodiscard]] std::string clean_failure(std::string_view text, const Censor& censor);

}  // namespace ci_driver::results
