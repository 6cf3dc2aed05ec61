#include "ci_driver/report/baseline.hpp"

#include <algorithm>
#include <set>

#include "ci_driver/report/coverage.hpp"
#include "ci_driver/results/test_id.hpp"

namespace ci_driver::report {
namespace {

const results::ResultFolder* earlier_result(const Row& row, const results::Baseline* earlier) {
  if (!earlier) {
    return nullptr;
  }
  const auto old = std::ranges::find_if(earlier->results, [&](const results::ResultFolder& stored) {
    return stored.result.cell == row.cell.id;
  });
  return old == earlier->results.end() ? nullptr : &*old;
}

/// An empty stage if `earlier` has none of this id.
results::StageResult earlier_stage(const results::ResultFolder* earlier, const std::string& id) {
  const Strings ids = earlier ? results::stage_ids(earlier->result.stages) : Strings();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] == id) {
      return earlier->result.stages[i];
    }
  }
  return {};
}

void keep_earlier_metrics(results::StageResult& stage, const results::StageResult& earlier) {
  if (std::erase_if(stage.metrics,
                    [](const results::Metric& metric) { return metric.is_carried; }) == 0 &&
      stage.not_measured.empty()) {
    return;
  }
  for (const results::Metric& metric : earlier.metrics) {
    if (!find_named(stage.metrics, metric.name)) {
      stage.metrics.push_back(metric);
    }
  }
}

/// Replaces what `now` did not measure itself with what the earlier baseline has.
results::ResultFolder with_real_measurements(results::ResultFolder now, bool lacks_coverage,
                                             const results::ResultFolder* earlier) {
  const Strings ids = results::stage_ids(now.result.stages);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    results::StageResult& stage = now.result.stages[i];
    const results::StageResult before = earlier_stage(earlier, ids[i]);
    keep_earlier_metrics(stage, before);
    stage.not_measured.clear();
    if (lacks_coverage) {
      stage.coverage = before.coverage;
    }
  }
  if (lacks_coverage && earlier) {
    now.folder = earlier->folder;  // A baseline keeps no files but those of coverage.
  }
  return now;
}

}  // namespace

results::Baseline next_baseline(const Verdict& verdict, std::uint64_t run,
                                const results::Baseline* earlier) {
  results::Baseline baseline{verdict.commit, run, {}};
  const std::set<CellId> partial_jobs = jobs_with_partial_coverage(verdict);
  for (const Row& row : verdict.rows) {
    const results::ResultFolder* before = earlier_result(row, earlier);
    if (row.stored && !row.stored->result.partial &&
        row.stored->result.status <= results::Status::failed) {
      baseline.results.push_back(with_real_measurements(
          *row.stored, partial_jobs.contains(row.cell.cell_id().unsharded()), before));
    } else if (before) {
      baseline.results.push_back(*before);
    }
  }
  return baseline;
}

}  // namespace ci_driver::report
