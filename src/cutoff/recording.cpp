#include "ci_driver/cutoff/recording.hpp"

#include <algorithm>
#include <utility>

namespace ci_driver::cutoff {
namespace {

using results::Outcome;
using results::StageResult;
using results::Status;
using results::TestCase;
using results::TestLedger;
using results::TestPass;

/// The name under which a case's pass or failure is recorded. An item answers for its own tests.
const std::string& recorded_name(const TestCase& test) {
  return test.item.empty() ? test.own_name() : test.item;
}

/// Only a command has a log of its own.
bool is_item(const TestCase& test) {
  return !test.log.empty();
}

bool is_in_doubt(const TestCase& test) {
  return has_failed(test) || test.skip == results::Skip::not_reached;
}

bool is_excused(const TestCase& test) {
  return test.outcome == Outcome::quarantined;
}

bool went_wrong(const StageResult& stage) {
  return stage.status == Status::failed || stage.status == Status::fault || stage.attempts > 1 ||
         std::ranges::any_of(stage.cases, [](const TestCase& test) {
           return is_in_doubt(test) && !is_excused(test);
         });
}

/// Whether the stage went wrong in a way that none of its tests accounts for, so that any of them
/// may be the cause.
bool failed_as_a_whole(const StageResult& stage) {
  const bool has_items = std::ranges::any_of(stage.cases, is_item);
  const auto is_accountable = [&](const TestCase& test) {
    return has_failed(test) && !is_excused(test) && test.own_name() != stage.name &&
           test.name != results::k_unnamed_test;
  };
  // A report that several items share does not say whose test failed.
  const auto is_ownerless = [&](const TestCase& test) {
    return has_items && has_failed(test) && test.item.empty() && !is_item(test);
  };
  return went_wrong(stage) && (std::ranges::none_of(stage.cases, is_accountable) ||
                               std::ranges::any_of(stage.cases, is_ownerless) ||
                               (!has_items && !stage.gpu_error.empty()));
}

void add_failure(const EndedCell& cell, std::string_view stage, const std::string& test,
                 TestLedger& news) {
  news.stages[std::string(stage)].tests[test] = {
      .failures = cell.known.test(stage, test).failures + 1, .failed = cell.occasion.now};
}

/// A ledger knows nothing of quarantine, so what was excused counts as failed there. It is dated
/// from the cell's start, so as not to void the pass of the whole cell, which does know.
void add_excused_failures(const EndedCell& cell, TestLedger& news) {
  const auto add = [&](std::string_view stage, const std::string& test) {
    add_failure(cell, stage, test, news);
    news.stages[std::string(stage)].tests[test].failed = cell.result.started;
  };
  for (std::size_t i = 0; i < cell.result.stages.size(); ++i) {
    const std::vector<TestCase>& cases = cell.result.stages[i].cases;
    // A report that several items share does not say whose test it was, so it counts for them all.
    const bool is_ownerless = std::ranges::any_of(cases, [](const TestCase& test) {
      return is_excused(test) && test.item.empty() && !is_item(test);
    });
    for (const TestCase& test : cases) {
      if (is_excused(test) && !cell.is_keyed[i]) {
        add(k_other_stages, std::to_string(cell.shard));
      } else if (cell.is_keyed[i] && (is_excused(test) || (is_ownerless && is_item(test)))) {
        add(cell.step_ids[i], recorded_name(test));
      }
    }
  }
}

void add_stage_failures(const EndedCell& cell, const StageResult& stage, const std::string& id,
                        TestLedger& news) {
  const bool is_whole = failed_as_a_whole(stage);
  TestNames carried;
  for (const TestCase& test : stage.cases) {
    if (test.is_carried) {
      carried.insert(test.own_name());
    } else if (is_whole || is_in_doubt(test)) {
      add_failure(cell, id, recorded_name(test), news);
    }
  }
  // A command that crashed, or writes no report, does not say which tests it ran.
  if (is_whole) {
    for (const auto& [name, record] : cell.known.stage(id).tests) {
      if (!carried.contains(name)) {
        add_failure(cell, id, name, news);
      }
    }
  }
  results::Roster roster;
  if (const auto last = cell.known.stage(id).rosters.find(cell.shard);
      last != cell.known.stage(id).rosters.end()) {
    roster = last->second;
  }
  roster.time = cell.occasion.now;
  roster.is_complete = false;
  news.stages[id].rosters[cell.shard] = std::move(roster);
}

/// Whether the cell failed anywhere but in a stage that has `reuse-tests`.
bool failed_elsewhere(const EndedCell& cell) {
  bool is_explained = false;
  for (std::size_t i = 0; i < cell.result.stages.size(); ++i) {
    const StageResult& stage = cell.result.stages[i];
    if (went_wrong(stage) && !cell.is_keyed[i]) {
      return true;
    }
    is_explained |= went_wrong(stage);
  }
  return cell.result.status == Status::failed && !is_explained;
}

/// Whether a failed test kept another stage from running, which might have found fault with the
/// rest.
bool hides_later_stage(const EndedCell& cell) {
  bool has_failure = false;
  for (std::size_t i = 0; i < cell.result.stages.size(); ++i) {
    const Status status = cell.result.stages[i].status;
    if (has_failure && status == Status::skipped && !cell.is_keyed[i]) {
      return true;
    }
    has_failure |= status == Status::failed;
  }
  return false;
}

TestPass::Kind kind_of(const TestCase& test) {
  if (test.outcome != Outcome::skipped) {
    return TestPass::Kind::passed;
  }
  return test.skip == results::Skip::expected_failure ? TestPass::Kind::expected_failure
                                                      : TestPass::Kind::skipped;
}

/// Records the passes of one stage.
class PassWriter {
public:
  PassWriter(const EndedCell& cell, KeyedJob::Stage& stage, const StageRun& run,
             results::StageRecord& news)
      : m_cell(cell), m_stage(stage), m_run(run), m_news(news) {}

  void write(const StageResult& result) {
    const Narrowing narrowing = m_stage.keyed.narrowing();
    TestNames reported;
    for (const TestCase& test : result.cases) {
      if (narrowing == Narrowing::items && !is_item(test) && !test.is_carried) {
        continue;  // It is a test within an item.
      }
      reported.insert(test.own_name());
      if (!test.is_carried && !has_failed_now(test.own_name())) {
        add_case(test);
      }
    }
    if (narrowing == Narrowing::items) {
      add_metrics(result.metrics);
    }
    if (narrowing == Narrowing::plugin && !went_wrong(result)) {
      for (const std::string& name : m_run.share.mine) {
        if (!reported.contains(name)) {
          add_pass(name, TestPass::Kind::absent);
        }
      }
    }
    add_roster(reported,
               std::ranges::count(result.cases, results::Skip::not_reached, &TestCase::skip) == 0);
  }

private:
  [[nodiscard]] bool has_failed_now(const std::string& name) const {
    const auto record = m_news.tests.find(name);
    return record != m_news.tests.end() && record->second.failures > 0;
  }

  /// Namesakes share one pass, which is a skip if any of them was skipped.
  void add_case(const TestCase& test) {
    std::vector<TestPass>& passes = m_news.tests[test.own_name()].passes;
    const double before = passes.empty() ? 0 : passes.front().seconds;
    if (passes.empty() || kind_of(test) != TestPass::Kind::passed) {
      passes.clear();
      add_pass(test.own_name(), kind_of(test));
      passes.front().message = kind_of(test) == TestPass::Kind::passed ? "" : test.message;
    }
    passes.front().seconds = before + test.seconds;
  }

  void add_pass(const std::string& name, TestPass::Kind kind) {
    KeyedStage& keyed = m_stage.keyed;
    const Occasion& occasion = m_cell.occasion;
    const auto found = m_run.traces.tests.find(name);
    const Trace unseen{.is_blind = kind != TestPass::Kind::absent};
    const Trace& trace = found == m_run.traces.tests.end() ? unseen : found->second;
    TestPass pass{.declared = kind == TestPass::Kind::absent ? keyed.declared(name)
                                                             : keyed.declared(name, trace),
                  .kind = kind,
                  .time = occasion.now,
                  .tier = occasion.tier,
                  .devices = occasion.devices.value_or(""),
                  .environment = occasion.environment,
                  .failures = m_cell.known.test(m_stage.id, name).failures};
    if (keyed.is_traced(name)) {
      if (!m_shared) {
        m_shared = keyed.traced_files().shared_inputs(m_run.traces);
      }
      pass.traced = keyed.traced_files().inputs_of(trace);
      pass.traced.push_back(*m_shared);
    }
    // Only a report of the test itself shows that `select` did not leave it out.
    const bool is_seen_to_run =
        (kind == TestPass::Kind::passed || kind == TestPass::Kind::expected_failure) &&
        (keyed.narrowing() == Narrowing::plugin || keyed.narrowing() == Narrowing::reporting_tool);
    if (!is_seen_to_run) {
      pass.select = keyed.reuse().select;
    }
    m_news.tests[name].passes.push_back(std::move(pass));
  }

  /// An item's metric is called `NAME [ITEM]`.
  void add_metrics(const std::vector<results::Metric>& metrics) {
    for (const results::Metric& metric : metrics) {
      const std::string_view name = metric.name;
      for (std::size_t at = name.find(" ["); at != std::string_view::npos && !metric.is_carried;
           at = name.find(" [", at + 1)) {
        const auto item = m_news.tests.find(name.substr(at + 2, name.size() - at - 3));
        if (item != m_news.tests.end() && !item->second.passes.empty()) {
          item->second.passes.front().metrics.push_back(metric);
          break;
        }
      }
    }
  }

  void add_roster(const TestNames& reported, bool is_complete) {
    KeyedStage& keyed = m_stage.keyed;
    results::Roster roster{.time = m_cell.occasion.now,
                           .is_complete = is_complete,
                           .select = keyed.reuse().select,
                           .test_modules = keyed.traced_files().digest_of_test_modules(),
                           .all_inputs = keyed.all_inputs(),
                           .unnamed_paths = keyed.unnamed_paths()};
    for (const std::string& name : reported) {
      (keyed.listed().contains(name) ? roster.listed : roster.unlisted).push_back(name);
    }
    m_news.rosters[m_cell.shard] = std::move(roster);
  }

  const EndedCell& m_cell;
  KeyedJob::Stage& m_stage;
  const StageRun& m_run;
  results::StageRecord& m_news;
  std::optional<results::TestInputs> m_shared;
};

}  // namespace

TestLedger failures_of(const EndedCell& cell) {
  TestLedger news;
  add_excused_failures(cell, news);
  for (std::size_t i = 0; i < cell.result.stages.size(); ++i) {
    if (cell.is_keyed[i] && went_wrong(cell.result.stages[i])) {
      add_stage_failures(cell, cell.result.stages[i], cell.step_ids[i], news);
    }
  }
  if (!failed_elsewhere(cell)) {
    return news;
  }
  add_failure(cell, k_other_stages, std::to_string(cell.shard), news);
  // A later stage may have found fault with what the tests left, or missed what reused ones did
  // not.
  for (std::size_t i = 0; i < cell.result.stages.size(); ++i) {
    for (const TestCase& test : cell.result.stages[i].cases) {
      if (cell.is_keyed[i]) {
        add_failure(cell, cell.step_ids[i], recorded_name(test), news);
      }
    }
  }
  return news;
}

void add_passes(const EndedCell& cell, KeyedJob& job, const std::map<std::size_t, StageRun>& runs,
                TestLedger& news) {
  const results::Result& result = cell.result;
  const bool has_ended_well = result.status == Status::passed || result.status == Status::failed;
  if (!has_ended_well || failed_elsewhere(cell) || hides_later_stage(cell)) {
    return;
  }
  for (const auto& [position, run] : runs) {
    KeyedJob::Stage& stage = *job.stage_at(position);
    if (!failed_as_a_whole(result.stages[position])) {
      PassWriter(cell, stage, run, news.stages[stage.id]).write(result.stages[position]);
    }
  }
  if (result.status == Status::passed && !news.stages.contains(std::string(k_other_stages))) {
    const std::string shard = std::to_string(cell.shard);
    news.stages[std::string(k_other_stages)].tests[shard].passes.push_back(
        {.declared = {job.all_inputs()},
         .time = cell.occasion.now,
         .tier = cell.occasion.tier,
         .devices = cell.occasion.devices.value_or(""),
         .environment = cell.occasion.environment,
         .failures = cell.known.test(k_other_stages, shard).failures});
  }
}

}  // namespace ci_driver::cutoff
