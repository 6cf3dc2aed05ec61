#pragma once

#include <string>
#include <vector>

#include "ci_driver/base/terminal.hpp"
#include "ci_driver/core/differences.hpp"

namespace ci_driver::plan {

/// Why one test of a stage with `reuse-tests` runs, or does not.
struct TestExplanation {
  std::string cell;
  std::string stage;
  std::string test;
  bool is_reused = false;
  std::string reason = {};
  Differences differs = {};  ///< From its nearest pass.
};

/// A long list of differences is cut short; the JSON has it all.
[[nodiscard]] std::string render_text(const std::vector<TestExplanation>& tests,
                                      const Painter& paint);
[[nodiscard]] std::string to_json(const std::vector<TestExplanation>& tests);

}  // namespace ci_driver::plan
