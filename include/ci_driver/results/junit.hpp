#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/results/result.hpp"

namespace ci_driver::results {

/// Applied to every text of a report before it is shortened, so that no half of a secret is left.
using Censor = std::function<std::string(std::string_view)>;

/// The tests of a JUnit report. Entries with one name, file and line are attempts at one test,
/// unless CTest wrote them: it is flaky if it failed and then passed. Throws a UserError that names
/// `what`.
[[nodiscard]] std::vector<TestCase> read_junit(std::string bytes, std::string_view what,
                                               const Censor& censor = {});

/// `text` without terminal colours and other control characters, but for tabs and newlines.
[[nodiscard]] std::string strip_controls(std::string_view text);

}  // namespace ci_driver::results
