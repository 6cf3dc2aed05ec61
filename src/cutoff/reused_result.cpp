#include "ci_driver/cutoff/reused_result.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "ci_driver/base/duration.hpp"

namespace ci_driver::cutoff {

results::Result as_reused(results::Result pass) {
  pass.supplies.clear();
  pass.unreproducible.reset();
  pass.would_be_cut_off = false;
  for (results::StageResult& stage : pass.stages) {
    stage.log.clear();
    for (results::TestCase& test : stage.cases) {
      if (test.outcome == results::Outcome::passed) {
        test.outcome = results::Outcome::reused;
      }
      test.is_carried = true;
      test.would_be_reused = false;
      if (!std::exchange(test.log, "").empty()) {
        test.item = test.own_name();
      }
    }
    for (results::Metric& metric : stage.metrics) {
      metric.is_carried = true;
    }
  }
  return pass;
}

void adopt_for(const plan::Plan& plan, const plan::PlannedCell& cell, const RunContext& context,
               results::Result& result) {
  result.cell = cell.id;
  result.fingerprint = cell.fingerprint;
  if (result.observation) {
    result.observation->fingerprint.clear();
    result.observation->digest.clear();
  }
  result.tier = plan.tier;
  result.attempt = context.attempt;
  result.started = seconds_since_1970();
  result.seconds = 0;
  result.tests = {};
  for (const results::StageResult& stage : result.stages) {
    result.tests.add(stage.cases);
  }
}

std::optional<results::Unreproducible> compare_builds(const results::Manifest& before,
                                                      const results::Manifest& now) {
  std::vector<std::pair<std::string, std::string>> differing;
  std::ranges::set_symmetric_difference(before.files, now.files, std::back_inserter(differing));
  std::set<std::string> paths;
  for (const auto& [path, digest] : differing) {
    paths.insert(path);
  }
  return paths.empty() ? std::nullopt
                       : std::optional(results::Unreproducible{*paths.begin(), paths.size()});
}

}  // namespace ci_driver::cutoff
