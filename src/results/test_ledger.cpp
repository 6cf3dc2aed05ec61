#include "ci_driver/results/test_ledger.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "ci_driver/base/hash.hpp"

namespace ci_driver::results {
namespace {

/// Enough for a branch, its base and one more.
constexpr std::size_t k_passes_kept = 3;
/// More than any search for unsuccessful runs goes back.
constexpr std::size_t k_runs_kept = 200;

bool is_on_same_terms(const TestPass& one, const TestPass& other) {
  return one.declared == other.declared && one.traced == other.traced &&
         one.select == other.select && one.devices == other.devices &&
         one.environment == other.environment;
}

void merge_test(TestRecord other, TestRecord& test) {
  test.failures = std::max(test.failures, other.failures);
  test.failed = std::max(test.failed, other.failed);
  for (TestPass& pass : other.passes) {
    const auto same = std::ranges::find_if(
        test.passes, [&](const TestPass& known) { return is_on_same_terms(known, pass); });
    if (same == test.passes.end()) {
      test.passes.push_back(std::move(pass));
    } else if (std::pair(pass.failures, pass.time) > std::pair(same->failures, same->time)) {
      *same = std::move(pass);
    }
  }
  std::ranges::sort(test.passes, std::greater(), &TestPass::time);
}

}  // namespace

TestInputs::TestInputs(StringMap entries) {
  Hasher hash;
  for (const auto& [name, digest] : entries) {
    hash.add(name, digest);
  }
  m_shared = std::make_shared<const Shared>(Shared{std::move(entries), hash.hex()});
}

const StageRecord& TestLedger::stage(std::string_view id) const {
  static const StageRecord none;
  const auto found = stages.find(id);
  return found == stages.end() ? none : found->second;
}

const TestRecord& TestLedger::test(std::string_view stage_id, std::string_view name) const {
  static const TestRecord none;
  const auto& tests = stage(stage_id).tests;
  const auto found = tests.find(name);
  return found == tests.end() ? none : found->second;
}

double TestLedger::last_failure() const {
  double latest = void_until;
  for (const auto& [id, record] : stages) {
    for (const auto& [name, test] : record.tests) {
      latest = std::max(latest, test.failed);
    }
  }
  return latest;
}

void TestLedger::merge(TestLedger other) {
  void_until = std::max(void_until, other.void_until);
  for (const std::uint64_t artifact : other.includes) {
    add_unique(includes, artifact);
  }
  for (const std::uint64_t run : other.runs) {
    add_unique(runs, run);
  }
  for (auto& [id, theirs] : other.stages) {
    StageRecord& ours = stages[id];
    for (auto& [name, test] : theirs.tests) {
      merge_test(std::move(test), ours.tests[name]);
    }
    for (auto& [shard, roster] : theirs.rosters) {
      if (Roster& known = ours.rosters[shard]; roster.time >= known.time) {
        known = std::move(roster);
      }
    }
  }
}

void TestLedger::void_all(double time) {
  void_until = std::max(void_until, time);
  for (auto& [id, record] : stages) {
    for (auto& [name, test] : record.tests) {
      test.passes.clear();
    }
  }
}

void TestLedger::prune(double since) {
  std::ranges::sort(runs, std::greater());
  runs.resize(std::min(runs.size(), k_runs_kept));
  for (auto& [id, record] : stages) {
    for (auto& entry : record.tests) {
      TestRecord& test = entry.second;
      std::erase_if(test.passes, [&](const TestPass& pass) {
        return test.voids(pass) || pass.time <= std::max(since, void_until);
      });
      test.passes.resize(std::min(test.passes.size(), k_passes_kept));
    }
    std::erase_if(record.tests, [&](const auto& entry) {
      return entry.second.passes.empty() && entry.second.failed < since;
    });
    std::erase_if(record.rosters, [&](const auto& entry) { return entry.second.time < since; });
  }
  std::erase_if(stages, [](const auto& entry) {
    return entry.second.tests.empty() && entry.second.rosters.empty();
  });
}

}  // namespace ci_driver::results
