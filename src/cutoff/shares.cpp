#include "ci_driver/cutoff/shares.hpp"

#include <algorithm>
#include <utility>

namespace ci_driver::cutoff {

StageShare share_of_stage(KeyedJob::Stage& stage, StageChoice choice, const ShardDeal& deal,
                          const results::TestLedger& ledger) {
  KeyedStage& keyed = stage.keyed;
  StageShare share{.narrowing = keyed.narrowing(),
                   .shard = deal.shard,
                   .shards = deal.shards,
                   .is_settled = choice.is_settled() && deal.shards == 1,
                   .is_whole = choice.is_whole,
                   .measures = keyed.measures(),
                   .keys = keyed.fault() ? std::nullopt : keyed.reuse().keys};
  share.unlisted = std::move(choice.unlisted);
  share.reusable = std::move(choice.reusable);
  const auto dealt = deal.tests.find(stage.id);
  for (const auto& [name, line] : keyed.listed()) {
    (dealt != deal.tests.end() && dealt->second.contains(name) ? share.mine : share.others)
        .insert(name);
  }
  for (const auto& [shard, roster] : ledger.stage(stage.id).rosters) {
    if (roster.select == keyed.reuse().select) {
      share.expected.insert(roster.listed.begin(), roster.listed.end());
    }
  }
  if (keyed.narrowing() == Narrowing::plugin) {
    share.traced = keyed.traced_files().traced();
    share.covered = keyed.traced_files().covered();
  }
  return share;
}

std::vector<results::StageResult> stages_cut_off(KeyedJob& job, const JobChoice& choice,
                                                 std::size_t shard) {
  std::vector<results::StageResult> stages;
  for (const std::string& name : job.step_names()) {
    stages.push_back({name, results::Status::skipped, "no test is left for it"});
  }
  if (shard == 1) {
    const ShardDeal deal = deal_all(job, 1, 1);
    for (std::size_t i = 0; i < choice.stages.size(); ++i) {
      KeyedJob::Stage& stage = job.stages()[i];
      stages[stage.position] = settled_stage(share_of_stage(stage, choice.stages[i], deal, {}));
      stages[stage.position].name = job.step_names()[stage.position];
    }
  }
  return stages;
}

plan::Forecast forecast_of(KeyedJob& job, const JobChoice& choice, std::size_t shard) {
  plan::Forecast forecast{.is_cut_off = shard > choice.deals.size(), .reason = choice.obstacle};
  if (forecast.is_cut_off) {
    forecast.reason = choice.deals.empty() ? "all its tests have passed with the same inputs"
                                           : "other shards run all the tests that are left";
  }
  if (forecast.is_cut_off && shard > 1) {
    return forecast;
  }
  const ShardDeal deal = forecast.is_cut_off ? deal_all(job, 1, 1) : choice.deals[shard - 1];
  for (std::size_t i = 0; i < choice.stages.size(); ++i) {
    const StageChoice& chosen = choice.stages[i];
    const auto dealt = deal.tests.find(job.stages()[i].id);
    TestNames tests = dealt == deal.tests.end() ? TestNames() : dealt->second;
    if (shard == 1) {
      tests.insert(chosen.unlisted.begin(), chosen.unlisted.end());
    }
    for (const std::string& name : tests) {
      if (const auto pass = chosen.reusable.find(name); pass != chosen.reusable.end()) {
        forecast.tests_reused += pass->second.kind == results::TestPass::Kind::passed ? 1U : 0U;
        forecast.seconds_saved += pass->second.seconds;
      } else if (chosen.unlisted.contains(name) || std::ranges::binary_search(chosen.left, name)) {
        ++forecast.tests_to_run;
      }
    }
  }
  return forecast;
}

}  // namespace ci_driver::cutoff
