#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ci_driver/analysis/quarantine_review.hpp"
#include "ci_driver/analysis/runner_health.hpp"
#include "ci_driver/analysis/trends.hpp"
#include "ci_driver/analysis/weeks.hpp"
#include "ci_driver/base/terminal.hpp"

// The answers of `history tests`, `metrics` and `runners`, as text, as JSON and as one page.
namespace ci_driver::report {

struct TestReport {
  std::vector<analysis::TestHealth> tests;  ///< The broken first, then the flakiest.
  analysis::QuarantineReview quarantine;
  std::string default_branch;
};

/// Only the parts that were asked for are filled in.
struct HistoryReport {
  std::string name;
  std::string repository;  ///< Its URL, if it is known.
  double time = 0;
  TestReport tests = {};
  /// The trends point into it, so it stays where it is when the report is moved.
  std::unique_ptr<const analysis::Summaries> attempts = {};
  std::vector<analysis::Trend> trends = {};
  analysis::RunnerHealth machines = {};
  std::vector<analysis::Week> weeks = {};
};

/// Each table has at most `most` rows.
[[nodiscard]] std::string render_tests(const TestReport& report, const Painter& paint,
                                       std::size_t most, bool with_passing);
[[nodiscard]] std::string render_trends(const std::vector<analysis::Trend>& trends,
                                        const Painter& paint, std::size_t most);
[[nodiscard]] std::string render_machines(const analysis::RunnerHealth& machines,
                                          const Painter& paint, std::size_t most);

[[nodiscard]] std::string to_json(const TestReport& report, std::size_t most);
[[nodiscard]] std::string to_json(const std::vector<analysis::Trend>& trends, std::size_t most);
[[nodiscard]] std::string to_json(const analysis::RunnerHealth& machines, std::size_t most);

[[nodiscard]] std::string render_history_page(const HistoryReport& report);

}  // namespace ci_driver::report
