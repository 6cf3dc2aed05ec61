#include "ci_driver/cutoff/choice.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace ci_driver::cutoff {
namespace {

using results::Roster;
using results::TestLedger;
using results::TestPass;

/// Newest first.
std::vector<const Roster*> rosters_of(const KeyedJob::Stage& stage, std::size_t shards,
                                      const TestLedger& ledger) {
  std::vector<const Roster*> rosters;
  for (const auto& [shard, roster] : ledger.stage(stage.id).rosters) {
    if (shard <= shards) {
      rosters.push_back(&roster);
    }
  }
  std::ranges::sort(rosters, std::greater(), &Roster::time);
  return rosters;
}

/// The tests of the last run that are not listed now. A keys file may have lost its last lines.
TestNames find_unlisted(const KeyedStage& stage, const std::vector<const Roster*>& rosters) {
  TestNames names;
  for (const Roster* roster : rosters) {
    names.insert(roster->unlisted.begin(), roster->unlisted.end());
    // An item is gone with its file, and a narrower `select` may rightly list fewer tests.
    if (stage.narrowing() != Narrowing::items && roster->select == stage.reuse().select) {
      names.insert(roster->listed.begin(), roster->listed.end());
    }
  }
  std::erase_if(names, [&](const std::string& name) { return stage.listed().contains(name); });
  return names;
}

/// Whether the last run had the very same inputs, so that it can have no new test.
bool repeats_last_run(const KeyedStage& stage, const std::vector<const Roster*>& rosters,
                      std::size_t shards, const StageChoice& choice) {
  const auto is_same = [&](const Roster* roster) {
    return roster->all_inputs == stage.all_inputs() && roster->select == stage.reuse().select;
  };
  const auto is_reusable = [&](const std::string& name) { return choice.reusable.contains(name); };
  return rosters.size() == shards && std::ranges::all_of(rosters, is_same) &&
         std::ranges::all_of(choice.unlisted, is_reusable);
}

std::optional<std::string> why_tests_are_unknown(const KeyedStage& stage,
                                                 const std::vector<const Roster*>& rosters,
                                                 std::size_t shards, const StageChoice& choice) {
  if (!std::ranges::all_of(rosters, &Roster::has_passed)) {
    return "it did not pass when it last ran";
  }
  if (!rosters.empty() && repeats_last_run(stage, rosters, shards, choice)) {
    return std::nullopt;
  }
  if (stage.listed().empty()) {
    return "nothing lists its tests";
  }
  if (!choice.unlisted.empty()) {
    return fmt::format("its last run had {}, which is not listed", *choice.unlisted.begin());
  }
  return std::nullopt;
}

std::optional<std::string> why_start_anyway(KeyedStage& stage,
                                            const std::vector<const Roster*>& rosters,
                                            const StageChoice& choice) {
  if (rosters.empty()) {
    return "it has not run before";
  }
  if (rosters.front()->test_modules != stage.traced_files().digest_of_test_modules()) {
    return "a test module has changed";
  }
  const auto passed = std::ranges::count_if(
      choice.reusable, [](const auto& test) { return test.second.kind == TestPass::Kind::passed; });
  if (std::cmp_less(passed, stage.min_tests())) {
    return "fewer tests than 'min-tests' have passed";
  }
  return std::nullopt;
}

void reuse_nothing(const KeyedStage& stage, StageChoice& choice) {
  choice.reusable.clear();
  choice.left.clear();
  for (const auto& [name, line] : stage.listed()) {
    choice.left.push_back(name);
  }
}

/// Why every shard must run for the sake of the stages that have no `reuse-tests`, if it must.
std::optional<std::string> why_others_run(KeyedJob& job, const TestLedger& ledger,
                                          const Occasion& occasion, bool has_tests_left) {
  if (job.other_work() && has_tests_left) {
    return fmt::format("stage '{}' runs", *job.other_work());
  }
  for (std::size_t shard = 1; shard <= job.shards(); ++shard) {
    const results::TestRecord& record = ledger.test(k_other_stages, std::to_string(shard));
    if (record.failures > 0 && std::ranges::all_of(record.passes, [&](const TestPass& pass) {
          return record.voids(pass);
        })) {
      return "it failed outside its tests when it last ran";
    }
    const auto stands = [&](const TestPass& pass) {
      return pass.declared == std::vector{job.all_inputs()} &&
             !why_unusable(pass, record, ledger, "", occasion);
    };
    if (job.other_work() && std::ranges::none_of(record.passes, stands)) {
      return fmt::format("stage '{}' has no 'prepares: true', and has not passed with these files",
                         *job.other_work());
    }
  }
  return std::nullopt;
}

/// Deals what is left first, so that it is spread evenly. The shards that run also take the reused
/// tests, since only a runner can see that its driver is another.
std::vector<Deal> deal_left(KeyedJob& job, const std::vector<StageChoice>& choices,
                            std::size_t shards) {
  std::vector<Deal> deals;
  for (std::size_t shard = 1; shard <= shards; ++shard) {
    deals.push_back({shard, shards});
  }
  for (std::size_t i = 0; shards > 0 && i < choices.size(); ++i) {
    const KeyedJob::Stage& stage = job.stages()[i];
    std::size_t next = 0;
    for (const bool takes_left : {true, false}) {
      for (const auto& [name, line] : stage.keyed.listed()) {
        if (std::ranges::binary_search(choices[i].left, name) == takes_left) {
          deals[next++ % shards].tests[stage.id].insert(name);
        }
      }
    }
  }
  return deals;
}

Deal deal_among(KeyedJob& job, std::size_t shard, std::size_t shards) {
  return deal_left(job, std::vector<StageChoice>(job.stages().size()), shards).at(shard - 1);
}

}  // namespace

const TestPass* standing_pass(KeyedJob::Stage& stage, std::string_view test,
                              const TestLedger& ledger, const Occasion& occasion) {
  const results::TestRecord& record = ledger.test(stage.id, test);
  const auto found = std::ranges::find_if(record.passes, [&](const TestPass& pass) {
    return !why_unusable(pass, record, ledger, stage.keyed.reuse().select, occasion) &&
           stage.keyed.has_inputs_of(test, pass);
  });
  return found == record.passes.end() || stage.keyed.fault() ? nullptr : &*found;
}

StageChoice choose_tests(KeyedJob::Stage& stage, std::size_t shards, const TestLedger& ledger,
                         const Occasion& occasion) {
  KeyedStage& keyed = stage.keyed;
  const std::vector<const Roster*> rosters = rosters_of(stage, shards, ledger);
  StageChoice choice{.unlisted = find_unlisted(keyed, rosters)};
  const auto is_done = [&](const std::string& name) {
    const TestPass* pass = standing_pass(stage, name, ledger, occasion);
    if (pass && pass->kind != TestPass::Kind::absent) {
      choice.reusable.emplace(name, *pass);
    }
    return pass != nullptr;
  };
  for (const auto& [name, line] : keyed.listed()) {
    if (!is_done(name)) {
      choice.left.push_back(name);
    }
  }
  std::ranges::for_each(choice.unlisted, is_done);

  choice.why_it_starts =
      keyed.fault() ? keyed.fault() : why_tests_are_unknown(keyed, rosters, shards, choice);
  choice.may_have_unlisted = choice.why_it_starts.has_value();
  if (!choice.why_it_starts) {
    choice.why_it_starts = why_start_anyway(keyed, rosters, choice);
  }
  const bool is_given_a_list = keyed.narrowing() > Narrowing::plugin;
  const bool has_empty_list = is_given_a_list && choice.left.empty() && choice.unlisted.empty();
  if (!choice.is_settled() && (keyed.is_indivisible() || has_empty_list)) {
    reuse_nothing(keyed, choice);
  }
  // Only by running them can such a tool show that they are still there.
  if (!choice.is_settled() && is_given_a_list) {
    std::erase_if(choice.reusable,
                  [&](const auto& test) { return choice.unlisted.contains(test.first); });
  }
  return choice;
}

JobChoice choose_for_job(KeyedJob& job, const TestLedger& ledger, const Occasion& occasion) {
  JobChoice choice;
  std::size_t most_left = 0;
  std::size_t shards = 0;
  for (KeyedJob::Stage& stage : job.stages()) {
    const StageChoice& chosen =
        choice.stages.emplace_back(choose_tests(stage, job.shards(), ledger, occasion));
    most_left = std::max(most_left, chosen.left.size());
    if (chosen.why_it_starts) {
      shards = std::max(shards, chosen.may_have_unlisted ? job.shards() : 1);
      choice.obstacle = fmt::format("stage '{}' must start: {}", stage.id, *chosen.why_it_starts);
    }
  }
  shards = std::clamp(shards, std::min(most_left, job.shards()), job.shards());
  if (job.has_later_steps() || job.stages().empty()) {
    choice.obstacle = job.stages().empty() ? "" : "it has 'after' steps";
    shards = job.shards();
  } else if (auto why = why_others_run(job, ledger, occasion, shards > 0)) {
    choice.obstacle = std::move(*why);
    shards = job.shards();
  }
  if (most_left > 0) {
    choice.obstacle.clear();
  }
  choice.deals = deal_left(job, choice.stages, shards);
  return choice;
}

Deal deal_all(KeyedJob& job, std::size_t shard) {
  return deal_among(job, shard, job.shards());
}

StageShare share_of(KeyedJob::Stage& stage, StageChoice choice, const Deal& deal,
                    const TestLedger& ledger) {
  KeyedStage& keyed = stage.keyed;
  StageShare share{.narrowing = keyed.narrowing(),
                   .shard = deal.shard,
                   .shards = deal.shards,
                   .is_settled = choice.is_settled() && deal.shards == 1,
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
    const Deal deal = deal_among(job, 1, 1);
    for (std::size_t i = 0; i < choice.stages.size(); ++i) {
      KeyedJob::Stage& stage = job.stages()[i];
      stages[stage.position] = settled_stage(share_of(stage, choice.stages[i], deal, {}));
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
  const Deal deal = forecast.is_cut_off ? deal_among(job, 1, 1) : choice.deals[shard - 1];
  for (std::size_t i = 0; i < choice.stages.size(); ++i) {
    const StageChoice& chosen = choice.stages[i];
    const auto dealt = deal.tests.find(job.stages()[i].id);
    TestNames tests = dealt == deal.tests.end() ? TestNames() : dealt->second;
    if (shard == 1) {
      tests.insert(chosen.unlisted.begin(), chosen.unlisted.end());
    }
    for (const std::string& name : tests) {
      if (const auto pass = chosen.reusable.find(name); pass != chosen.reusable.end()) {
        forecast.tests_reused += pass->second.kind == TestPass::Kind::passed ? 1U : 0U;
        forecast.seconds_saved += pass->second.seconds;
      } else if (chosen.unlisted.contains(name) || std::ranges::binary_search(chosen.left, name)) {
        ++forecast.tests_to_run;
      }
    }
  }
  return forecast;
}

}  // namespace ci_driver::cutoff
