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

report::Verdict judge_uploads(const plan::Plan& plan, const UploadedResults& uploaded,
                              const std::vector<github::Job>& jobs) {
  // Any conclusion makes the gate go by the jobs' endings.
  report::GateInputs gate_inputs{.plan = plan, .conclusion = "success"};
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

/// The cells that a cell with a result needed. In a dispatched run they are built in that cell's
/// job, and upload nothing.
std::set<std::string> needs_that_were_met(const std::vector<report::Row>& rows) {
  std::set<std::string> met;
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    if (row->stored || met.contains(row->cell.id)) {
      met.insert(row->cell.needs.begin(), row->cell.needs.end());
    }
  }
  return met;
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
    if (result.status != results::Status::cancelled && last_run_of(result).has_failures()) {
      explained.insert(slug(result.cell));
    }
  }
  const report::Verdict verdict = judge_uploads(plan, uploaded, jobs);
  const std::set<std::string> met = needs_that_were_met(verdict.rows);
  for (const report::Row& row : verdict.rows) {
    const bool is_built_in_place = row.state == report::State::missing && met.contains(row.cell.id);
    if (row.cell.action != plan::Action::run || explained.contains(slug(row.cell.id)) ||
        is_built_in_place) {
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
