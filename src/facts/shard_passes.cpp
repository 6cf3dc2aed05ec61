#include "shard_passes.hpp"

#include <map>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/results/shards.hpp"

namespace ci_driver::facts {
namespace {

using Shards = std::vector<const plan::PlannedCell*>;

/// Why the earlier passes of a job's shards do not amount to a pass of the job, if they do not.
std::optional<std::string> why_incomplete(const Shards& shards, const history::Records& records,
                                          const plan::Facts& facts) {
  const TemporaryFolder folder;
  for (const plan::PlannedCell* shard : shards) {
    if (!records.fetch(history::pass_record(*shard->fingerprint),
                       facts.cached_passes.at(shard->id).artifact, folder / *shard->fingerprint,
                       facts.cached_passes.at(shard->id).id)) {
      return fmt::format("the result of {} cannot be fetched", shard->id);
    }
  }
  Strings damaged;
  const std::vector<results::ResultFolder> passes = results::load_results(folder.path(), damaged);
  if (passes.size() != shards.size()) {
    return "the result of one of its shards is damaged";
  }
  std::vector<const results::Result*> results;
  std::ranges::transform(passes, std::back_inserter(results),
                         [](const results::ResultFolder& pass) { return &pass.result; });
  const auto shortfall = results::judge_shards(results);
  return shortfall ? std::optional(shortfall->reason) : std::nullopt;
}

}  // namespace

void drop_incomplete_shards(const matrix::Matrix& matrix, const history::Records& records,
                            const plan::Plan& draft, plan::Facts& facts) {
  std::map<CellId, Shards> passed;
  for (std::size_t i = 0; i < matrix.cells.size(); ++i) {
    const matrix::Cell& cell = matrix.cells[i];
    if (cell.job->shards() == 1 || !facts.cached_passes.contains(cell.id)) {
      continue;
    }
    const CellId job = cell.cell_id().unsharded();
    Shards& shards = passed[job];
    shards.push_back(&draft.cells[i]);
    // While any shard is still to run, the gate judges them.
    if (shards.size() < cell.job->shards()) {
      continue;
    }
    if (const auto why = why_incomplete(shards, records, facts)) {
      log::info("the shards of {} are not reused: {}", job.text(), printable(*why));
      for (const plan::PlannedCell* shard : shards) {
        facts.cached_passes.erase(shard->id);
      }
    }
  }
}

}  // namespace ci_driver::facts
