#include "gate_passes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ci_driver/results/outcomes.hpp"

namespace ci_driver::app {
namespace {

bool reuses_a_pass(const plan::PlannedCell& cell) {
  return cell.action == plan::Action::reuse && cell.cached_pass && cell.fingerprint;
}

}  // namespace

std::vector<results::ResultFolder> fetch_reused_results(const history::Passes& passes,
                                                        const plan::Plan& plan,
                                                        const fs::path& folder) {
  constexpr std::size_t most = 256;
  std::vector<results::ResultFolder> fetched;
  std::set<std::string> vouching;
  for (const plan::PlannedCell& cell : plan.cells) {
    if (cell.may_cut_off && cell.action != plan::Action::reuse) {
      vouching.insert(cell.needs.begin(), cell.needs.end());
    }
  }
  std::size_t asked = 0;
  for (const plan::PlannedCell& cell : plan.cells) {
    // The verdict can do without a reused cell's result, unless it is a shard or vouches for a key.
    const bool is_essential = cell.cell_id().shard() || vouching.contains(cell.id);
    if (!reuses_a_pass(cell) || (asked >= most && !is_essential)) {
      continue;
    }
    if (auto result = passes.fetch_result({cell.id, *cell.fingerprint}, *cell.cached_pass,
                                          folder / std::to_string(++asked))) {
      fetched.push_back(std::move(*result));
    }
  }
  return fetched;
}

Strings find_later_failures(const history::Passes& passes, const plan::Plan& plan,
                            const std::vector<results::ResultFolder>& results) {
  std::map<std::string, double> passed_at;
  for (const plan::PlannedCell& cell : plan.cells) {
    if (reuses_a_pass(cell)) {
      passed_at[cell.id] = cell.cached_pass->time;
    }
  }
  for (const auto& [result, folder] : results) {
    const plan::PlannedCell* cell = plan.find(result.cell);
    // A flaky pass is itself recorded as a failure.
    if (cell && cell->fingerprint && result.is_of(cell->fingerprint) &&
        result.status == results::Status::passed && !shows_a_failure(result)) {
      passed_at[result.cell] = std::max(passed_at[result.cell], result.started);
    }
  }
  Strings problems;
  for (const auto& [id, time] : passed_at) {
    if (passes.has_failed_since(*plan.find(id)->fingerprint, time)) {
      problems.push_back(fmt::format(
          "{} has since failed on the same files, in another run; run `ci-driver run`", id));
    }
  }
  return problems;
}

}  // namespace ci_driver::app
