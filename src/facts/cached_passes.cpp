#include "cached_passes.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/history/passes.hpp"
#include "ci_driver/matrix/workflow_names.hpp"

namespace ci_driver::facts {
namespace {

std::vector<std::size_t> reusable_cells(const matrix::Matrix& matrix, const plan::Plan& draft) {
  std::vector<bool> is_needed(draft.cells.size());
  std::vector<std::size_t> cells;
  for (std::size_t i = draft.cells.size(); i-- > 0;) {
    const plan::PlannedCell& cell = draft.cells[i];
    // An untested cell may yet run, once a cache that it needs turns out to be stored.
    if (cell.action != plan::Action::run && !cell.untested && !is_needed[i]) {
      continue;
    }
    for (const std::size_t need : matrix.cells[i].needs()) {
      is_needed[need] = true;
    }
    if (cell.is_recordable && matrix.cells[i].job->reuses_on(draft.tier)) {
      cells.push_back(i);
    }
  }
  return cells;
}

plan::CachedPass cached_pass_of(const history::Pass& pass,
                                std::optional<std::uint64_t> outputs_artifact) {
  return {.run = pass.record.run,
          .time = pass.record.saved,
          .artifact = pass.record.artifact,
          .has_outputs = pass.has_outputs || outputs_artifact,
          .outputs_artifact = pass.has_outputs ? 0 : outputs_artifact.value_or(0),
          .id = pass.id,
          .outputs_digest = pass.digests.outputs,
          .needs = pass.digests.needs};
}

/// Nothing if it cannot be read.
std::optional<std::set<std::string>> fingerprints_run_by(const history::Records& records,
                                                         const history::Record& plan) {
  const TemporaryFolder folder;
  if (!records.fetch("an earlier run's plan", plan.artifact, folder / "plan")) {
    return std::nullopt;
  }
  try {
    const std::string bytes = try_read_file(folder / "plan/plan.json").value_or("");
    const plan::Plan earlier = plan::plan_from_json(bytes, "an earlier plan");
    std::set<std::string> fingerprints;
    for (const plan::PlannedCell& cell : earlier.cells) {
      // A run that repeats a red gate is unsuccessful, but it starts none of its cells.
      if (cell.action == plan::Action::run && !earlier.repeats) {
        fingerprints.insert(cell.fingerprint.value_or(""));
      }
    }
    return fingerprints;
  } catch (const UserError& error) {
    log::warning("{}", printable(error.what()));
    return std::nullopt;
  }
}

/// A job that has lost its runner uploads no failure. So where artifacts are the records, a later
/// plan to run the cell, with no pass after it, counts as one.
void drop_overtaken_passes(const history::Records& records, const plan::Plan& draft,
                           plan::Facts& facts) {
  for (const history::Record& plan : records.plans_of_unsuccessful_runs()) {
    const auto is_older = [&](const auto& entry) {
      return entry.second.artifact != 0 && entry.second.time < plan.saved;
    };
    if (std::ranges::none_of(facts.cached_passes, is_older)) {
      continue;
    }
    const auto planned = fingerprints_run_by(records, plan);
    std::erase_if(facts.cached_passes, [&](const auto& entry) {
      return is_older(entry) &&
             (!planned || planned->contains(*draft.find(entry.first)->fingerprint));
    });
  }
}

}  // namespace

void find_cached_passes(const matrix::Matrix& matrix, const inputs::Services& services,
                        const plan::Plan& draft, plan::Facts& facts) {
  const std::vector<std::size_t> cells = reusable_cells(matrix, draft);
  if (cells.empty()) {
    return;
  }
  Strings fingerprints;
  std::ranges::transform(cells, std::back_inserter(fingerprints),
                         [&](std::size_t cell) { return *draft.cells[cell].fingerprint; });
  const std::vector<history::Past> pasts =
      find_passes(services.records, fingerprints, seconds_since_1970() - matrix.reuse_for.count(),
                  services.inherited);
  std::map<std::string, Strings> passed_otherwise;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const matrix::Cell& cell = matrix.cells[cells[i]];
    if (const auto& pass = pasts[i].pass) {
      facts.cached_passes[cell.id] = cached_pass_of(
          *pass, services.records.artifact_beside(pass->record, outputs_artifact(matrix, cell)));
    } else if (!pasts[i].other_environment.empty()) {
      passed_otherwise[pasts[i].other_environment].push_back(cell.id);
    }
  }
  for (const auto& [why, ids] : passed_otherwise) {
    log::info("{} passed before, but {}", join_some(ids, 3), printable(why));
  }
  drop_overtaken_passes(services.records, draft, facts);
}

}  // namespace ci_driver::facts
