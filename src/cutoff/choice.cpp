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
    // An item is gone with its file, which matters only if the items are counted together.
    if (stage.narrowing() != Narrowing::items || stage.is_indivisible()) {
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

/// A tool that is given a list shows no other test, and may find its tests among the covered files.
bool may_have_new_tests(const KeyedStage& stage, const std::vector<const Roster*>& rosters) {
  return stage.is_given_a_list() && !rosters.empty() &&
         rosters.front()->unnamed_paths != stage.unnamed_paths();
}

std::optional<std::string> why_tests_are_unknown(const KeyedStage& stage,
                                                 const std::vector<const Roster*>& rosters,
                                                 std::size_t shards, const StageChoice& choice) {
  if (!std::ranges::all_of(rosters, &Roster::is_complete)) {
    return "its last run did not account for all its tests";
  }
  if (!rosters.empty() && repeats_last_run(stage, rosters, shards, choice)) {
    return std::nullopt;
  }
  if (stage.listed().empty()) {
    return "nothing lists its tests";
  }
  if (may_have_new_tests(stage, rosters)) {
    return "a covered file that no test names has come or gone";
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

/// Whether a list can name the tool's unlisted tests. If one has gone, the tool may fail when asked
/// for it.
bool can_list_all(const KeyedJob::Stage& stage, const std::vector<const Roster*>& rosters,
                  const TestNames& unlisted, const TestLedger& ledger) {
  const auto is_listed = [&](const std::string& name) {
    return stage.keyed.listed().contains(name);
  };
  const auto has_lost_none = [&](const Roster* roster) {
    return roster->is_complete && std::ranges::all_of(roster->listed, is_listed);
  };
  const auto has_passed = [&](const std::string& name) {
    return !ledger.test(stage.id, name).has_no_pass();
  };
  return !may_have_new_tests(stage.keyed, rosters) &&
         (unlisted.empty() || (std::ranges::all_of(rosters, has_lost_none) &&
                               std::ranges::all_of(unlisted, has_passed)));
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
    if (record.failures > 0 && record.has_no_pass()) {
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
std::vector<ShardDeal> deal_left(KeyedJob& job, const std::vector<StageChoice>& choices,
                                 std::size_t shards) {
  std::vector<ShardDeal> deals;
  for (std::size_t shard = 1; shard <= shards; ++shard) {
    deals.push_back({shard, shards});
  }
  for (std::size_t i = 0; shards > 0 && i < choices.size(); ++i) {
    const KeyedJob::Stage& stage = job.stages()[i];
    Strings left;
    Strings reused;
    for (const auto& [name, line] : stage.keyed.listed()) {
      (std::ranges::binary_search(choices[i].left, name) ? left : reused).push_back(name);
    }
    if (left.empty()) {  // As from `deal_all`, where every test is to run.
      std::swap(left, reused);
    }
    const std::vector<std::size_t> takers = deal_by_time(left, stage.durations, shards);
    for (std::size_t test = 0; test < left.size(); ++test) {
      deals[takers[test]].tests[stage.id].insert(left[test]);
    }
    for (std::size_t test = 0; test < reused.size(); ++test) {
      deals[(left.size() + test) % shards].tests[stage.id].insert(reused[test]);
    }
  }
  return deals;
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
  if (choice.is_settled()) {
    return choice;
  }
  if (keyed.is_given_a_list()) {
    // Only by running them can such a tool show that they are still there.
    std::erase_if(choice.reusable,
                  [&](const auto& test) { return choice.unlisted.contains(test.first); });
    choice.is_whole = !can_list_all(stage, rosters, choice.unlisted, ledger);
  }
  const bool has_empty_list =
      keyed.is_given_a_list() && choice.left.empty() && choice.unlisted.empty();
  if (keyed.is_indivisible() || choice.is_whole || has_empty_list) {
    reuse_nothing(keyed, choice);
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

ShardDeal deal_all(KeyedJob& job, std::size_t shard, std::size_t shards) {
  return deal_left(job, std::vector<StageChoice>(job.stages().size()), shards).at(shard - 1);
}

}  // namespace ci_driver::cutoff
