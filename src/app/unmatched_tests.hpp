#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/app/project.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::app {

/// Says that `patterns` match no test, and what the user may have meant.
[[nodiscard]] std::string explain_unmatched(const Checkout& checkout,
                                            const run::Selection& selection,
                                            const Strings& patterns);

/// Returns the error that a run ends with if it did not find the tests that it was to run, or if
/// all were skipped. It only warns where a failure may have hidden them, or where some failed tests
/// have since been removed.
[[nodiscard]] std::optional<std::string> judge_matches(
    const Checkout& checkout, const run::Run& run,
    const std::vector<results::ResultFolder>& finished);

}  // namespace ci_driver::app
