#include "result_gaps.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "ci_driver/app/cell_jobs.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/report/verdict.hpp"
#include "ci_driver/results/last_run.hpp"

namespace ci_driver::app {
namespace {

/// Takes out of the plan each cell that left no result, although one that needs it did. In a
/// dispatched run, a need is built in its dependant's job, and uploads nothing.
plan::Plan without_needs_built_in_place(plan::Plan plan, const UploadedResults& uploaded) {
  std::set<std::string> met;
  for (std::size_t i = plan.cells.size(); i > 0; --i) {  // Needs come first in a plan.
    plan::PlannedCell& cell = plan.cells[i - 1];
    const bool has_result =
        std::ranges::count(uploaded.results, cell.id, &results::Result::cell) > 0;
    if (!has_result && !met.contains(cell.id)) {
      continue;
    }
    met.insert(cell.needs.begin(), cell.needs.end());
    if (!has_result) {
      cell.action = plan::Action::skip;
    }
  }
  return plan;
}

report::Verdict judge_uploads(const plan::Plan& plan, const UploadedResults& uploaded,
                              const std::vector<github::Job>& jobs) {
  // Any conclusion makes the gate go by the jobs' endings.
  report::GateInputs gate_inputs{.plan = without_needs_built_in_place(plan, uploaded),
                                 .conclusion = "success"};
  for (const results::Result& result : uploaded.results) {
    gate_inputs.results.push_back({result, {}});
  }
  for (const plan::PlannedCell& cell : plan.cells) {
    if (const auto own = jobs_of_cell(cell, jobs); own && !own->conclusion.empty()) {
      gate_inputs.workflow_endings[cell.id] = own->conclusion;
    }
  }
  return judge(std::move(gate_inputs));
}

std::optional<std::string> gap_in(const report::Row& row, const std::vector<github::Job>& jobs) {
  if (row.state == report::State::cancelled) {
    return "it was cancelled before it ended";
  }
  if (row.state != report::State::passed) {
    return row.detail;
  }
  const auto own = jobs_of_cell(row.cell, jobs);
  if (own && own->conclusion.empty()) {
    return "it passed, but its job has not ended";
  }
  if (own && !has(Strings{"success", "skipped"}, own->conclusion)) {
    return fmt::format("it passed, but its job ended as '{}'; see {}", own->conclusion, own->url);
  }
  return std::nullopt;
}

}  // namespace

Strings find_gaps(const plan::Plan& plan, const UploadedResults& uploaded,
                  const std::vector<github::Job>& jobs) {
  Strings gaps;
  std::set<std::string> explained;  // By slug.
  for (const auto& [cell_slug, why] : uploaded.unreadable) {
    gaps.push_back(why);
    explained.insert(cell_slug);
  }
  for (const results::Result& result : uploaded.results) {
    // A cell that was cut off has no job, and only the gate has what it takes to check its key.
    if (result.cutoff ||
        (result.status != results::Status::cancelled && last_run_of(result).has_failures())) {
      explained.insert(slug(result.cell));
    }
  }
  const report::Verdict verdict = judge_uploads(plan, uploaded, jobs);
  for (const report::Row& row : verdict.rows) {
    if (row.cell.action != plan::Action::run || explained.contains(slug(row.cell.id))) {
      continue;
    }
    if (const auto gap = gap_in(row, jobs)) {
      gaps.push_back(fmt::format("{} in CI: {}", row.cell.id, *gap));
    }
  }
  return gaps;
}

void warn_of_gaps(const Strings& gaps) {
  constexpr std::size_t most_shown = 20;
  constexpr std::size_t longest = 400;
  for (std::size_t i = 0; i < std::min(gaps.size(), most_shown); ++i) {
    log::warning("{}", printable(abbreviate(gaps[i], longest)));
  }
  if (gaps.size() > most_shown) {
    log::warning("and {} more like these", gaps.size() - most_shown);
  }
}

bool has_failure_to_run(const std::vector<results::Result>& results) {
  return std::ranges::any_of(
      results, [](const results::Result& result) { return last_run_of(result).has_failures(); });
}

}  // namespace ci_driver::app
