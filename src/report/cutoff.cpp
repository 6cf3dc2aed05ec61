#include "ci_driver/report/cutoff.hpp"

#include <fmt/format.h>

#include "ci_driver/plan/views.hpp"
#include "ci_driver/results/test_id.hpp"

namespace ci_driver::report {
namespace {

void add_misses(CutoffFindings& findings, const results::Result& result, std::size_t row) {
  const results::MissRate rate = miss_rate_of(result);
  findings.miss_rate += rate;
  if (rate.cells.missed > 0) {
    findings.misses.push_back({row});
  }
  const Strings ids = results::stage_ids(result.stages);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    for (const results::TestCase& test : result.stages[i].cases) {
      if (test.would_be_reused && test.outcome == results::Outcome::failed) {
        findings.misses.push_back({row, ids[i], test.name});
      }
    }
  }
}

}  // namespace

bool is_cut_off(const Row& row) {
  return row.state == State::reused && row.cell.action != plan::Action::reuse && row.stored &&
         row.stored->result.cutoff;
}

CutoffFindings examine_cutoff(const Verdict& verdict) {
  CutoffFindings findings;
  for (std::size_t i = 0; i < verdict.rows.size(); ++i) {
    const Row& row = verdict.rows[i];
    if (!row.stored || row.cell.action == plan::Action::reuse ||
        (row.stored->result.cutoff && !is_cut_off(row))) {
      continue;
    }
    const results::Result& result = row.stored->result;
    findings.tests_run += result.tests.ran();
    findings.tests_reused += result.tests.reused;
    findings.gpu_seconds_saved += row.cell.gpu ? seconds_saved(result) : 0;
    if (result.cutoff) {
      findings.cut_off.push_back(i);
    }
    if (result.unreproducible) {
      findings.unreproducible.push_back(i);
    }
    add_misses(findings, result, i);
  }
  return findings;
}

std::string describe_savings(const CutoffFindings& findings) {
  Strings parts;
  if (findings.tests_reused > 0) {
    parts.push_back(fmt::format("{} run, {} reused", count_of(findings.tests_run, "test"),
                                findings.tests_reused));
  }
  if (!findings.cut_off.empty()) {
    parts.push_back(count_of(findings.cut_off.size(), "cell") + " cut off");
  }
  if (!parts.empty() && findings.gpu_seconds_saved > 0) {
    parts.push_back(plan::format_minutes(findings.gpu_seconds_saved) + " GPU minutes saved");
  }
  return join(parts, "; ");
}

}  // namespace ci_driver::report
