#include <gmock/gmock.h>

#include "ci_driver/cutoff/cell_key.hpp"
#include "ci_driver/results/shards.hpp"
#include "gate_builders.hpp"

namespace ci_driver::report::gate_test {
namespace {

using builders::gate_inputs;
using builders::planned;
using builders::result_of;
using builders::stage;
using builders::with;
using plan::Action;
using plan::PlannedCell;
using results::Result;
using results::StageResult;
using results::Status;
using testing::HasSubstr;

/// The verdict in a line, with each cell's state and then each problem: "red: passed, no result".
std::string gate(GateInputs inputs) {
  const Verdict verdict = judge(std::move(inputs));
  Strings parts;
  for (const Row& row : verdict.rows) {
    parts.push_back(k_states(row.state));
  }
  std::ranges::copy(verdict.problems, std::back_inserter(parts));
  return (verdict.is_green() ? "green: " : "red: ") + join(parts, ", ");
}

std::string last_detail(GateInputs inputs) {
  return judge(std::move(inputs)).rows.back().detail;
}

Result ended(Status status, const char* cell = "test@cpu") {
  return result_of(cell, {stage("unit", status, "why")});
}

Result passed(const char* cell = "test@cpu") {
  return ended(Status::passed, cell);
}

TEST(Gate, NeedsAWholePassForThePlannedFingerprint) {
  struct Case {
    const char* what;
    std::vector<Result> results;
    const char* verdict;
    const char* if_allowed_to_fail;
  };
  const StageResult optional =
      with(stage("lint", Status::failed), &StageResult::allow_failure, true);
  const std::vector<Case> cases{
      {"a pass", {passed()}, "green: passed", "green: passed"},
      {"a failure", {ended(Status::failed)}, "red: failed", "green: allowed to fail"},
      {"a fault", {ended(Status::fault)}, "red: fault", "red: fault"},
      {"a cancellation", {ended(Status::cancelled)}, "red: cancelled", "red: cancelled"},
      {"nothing", {}, "red: no result", "red: no result"},
      {"another cell's pass", {passed("test@gpu")}, "red: no result", "red: no result"},
      {"another fingerprint's pass",
       {with(passed(), &Result::fingerprint, "old")},
       "red: stale",
       "red: stale"},
      {"a pass with no fingerprint",
       {with(passed(), &Result::fingerprint, std::nullopt)},
       "red: stale",
       "red: stale"},
      {"a partial pass",
       {with(passed(), &Result::partial, "one stage")},
       "red: partial",
       "red: partial"},
      {"a pass that has a failed stage",
       {with(ended(Status::failed), &Result::status, Status::passed)},
       "red: failed",
       "green: allowed to fail"},
      {"a cell that calls itself skipped",
       {with(passed(), &Result::status, Status::skipped)},
       "red: failed",
       "green: allowed to fail"},
      {"a stage that may fail, and did",
       {result_of("test@cpu", {optional})},
       "green: passed",
       "green: passed"},
      {"a stage that may fail, with a fault",
       {result_of("test@cpu", {with(optional, &StageResult::status, Status::fault)})},
       "red: failed",
       "green: allowed to fail"},
  };
  const PlannedCell cell = planned("test@cpu");
  const PlannedCell lenient = with(cell, &PlannedCell::allow_failure, true);
  for (const Case& one : cases) {
    EXPECT_EQ(gate(gate_inputs({cell}, one.results)), one.verdict) << one.what;
    EXPECT_EQ(gate(gate_inputs({lenient}, one.results)), one.if_allowed_to_fail) << one.what;
  }
}

TEST(Gate, SaysWhyACellIsRed) {
  const PlannedCell cell = planned("test@cpu");
  EXPECT_EQ(last_detail(gate_inputs({cell}, {ended(Status::failed)})), "stage 'unit': why");
  EXPECT_EQ(last_detail(gate_inputs({cell}, {with(passed(), &Result::fingerprint, "old")})),
            "it ran on other files or settings than were planned: fingerprint old, not now");
  EXPECT_EQ(last_detail(gate_inputs({cell})), "planned, but it left no result");
  EXPECT_EQ(last_detail(
                gate_inputs({planned("build@cpu"), with(cell, &PlannedCell::needs, {"build@cpu"})},
                            {ended(Status::failed, "build@cpu")})),
            "did not run: it needs build@cpu");
  EXPECT_THAT(last_detail(with(gate_inputs({cell}), &GateInputs::callers,
                               StringMap{{"test", "cancelled"}})),
              HasSubstr("its job ended as 'cancelled'"));
  EXPECT_THAT(last_detail(with(gate_inputs({cell}), &GateInputs::callers, StringMap())),
              HasSubstr("the workflow has no job for it"));
}

TEST(Gate, IgnoresResultsThatThePlanDidNotAskFor) {
  const PlannedCell skipped = planned("test@cpu", Action::skip);
  const PlannedCell untested = with(skipped, &PlannedCell::untested, plan::Untested::disabled);
  EXPECT_EQ(gate(gate_inputs({skipped}, {ended(Status::failed)})), "green: skipped");
  EXPECT_EQ(gate(gate_inputs({untested}, {passed()})), "green: untested");
  EXPECT_EQ(gate(gate_inputs({skipped}, {ended(Status::failed, "gone@cpu")})), "green: skipped");
}

TEST(Gate, LocallyCountsAnEarlierVerdictOnTheSameFiles) {
  const auto local = [](const Result& result) {
    return gate(with(gate_inputs({planned("test@cpu", Action::skip)}, {result}),
                     &GateInputs::counts_unplanned, true));
  };
  EXPECT_EQ(local(passed()), "green: passed");
  EXPECT_EQ(local(ended(Status::failed)), "red: failed");
  EXPECT_EQ(local(ended(Status::fault)), "green: skipped");
  EXPECT_EQ(local(with(passed(), &Result::partial, "one stage")), "green: skipped");
  EXPECT_EQ(local(with(ended(Status::failed), &Result::fingerprint, "old")), "green: skipped");
}

TEST(Gate, TakesAReusedCellOnThePlansWord) {
  const PlannedCell cell = planned("test@cpu", Action::reuse);
  const auto shows_result = [&](const Result& earlier) {
    return judge(gate_inputs({cell}, {}, {earlier})).rows.at(0).stored.has_value();
  };
  EXPECT_EQ(gate(gate_inputs({cell})), "green: reused");
  EXPECT_TRUE(shows_result(passed()));
  EXPECT_FALSE(shows_result(ended(Status::failed)));
  EXPECT_FALSE(shows_result(with(passed(), &Result::fingerprint, "old")));
  EXPECT_EQ(gate(gate_inputs({planned("test@cpu")}, {}, {passed()})), "red: no result");
}

TEST(Gate, APassIsStaleOnceItsInputsHaveChanged) {
  const Result build = with(passed("build@cpu"), &Result::outputs_digest, "new");
  const auto given = [&](const char* digest, Action action) {
    const Result test = with(passed(), &Result::needs, {{"build@cpu", digest}});
    return gate(
        gate_inputs({planned("build@cpu"), planned("test@cpu", action)}, {build, test}, {test}));
  };
  EXPECT_EQ(given("new", Action::run), "green: passed, passed");
  EXPECT_EQ(given("", Action::run), "green: passed, passed");
  EXPECT_EQ(given("old", Action::run), "red: passed, stale");
  EXPECT_EQ(given("old", Action::reuse), "red: passed, stale");
  EXPECT_EQ(gate(with(gate_inputs({planned("test@cpu")}, {passed()}), &GateInputs::outdated,
                      {"test@cpu"})),
            "red: stale");
}

/// Shard `number` of two, which passed the tests in `ran`, out of those in `collected`.
Result shard(int number, const Strings& ran, const Strings& collected = {"a", "b"},
             std::size_t min_tests = 1) {
  results::Deal deal{collected, {}};
  StageResult tests = stage("unit", Status::passed);
  for (const std::string& name : ran) {
    deal.dealt[name] = name;
    tests.cases.push_back({name});
  }
  tests.shares = {results::share_of(tests.cases, deal, 2, min_tests)};
  return result_of("test@cpu/shard=" + std::to_string(number), {tests});
}

std::vector<PlannedCell> two_shards(Action second = Action::run) {
  return {planned("test@cpu/shard=1"), planned("test@cpu/shard=2", second)};
}

TEST(Gate, ShardsMustRunEachTestOnceBetweenThem) {
  EXPECT_EQ(gate(gate_inputs(two_shards(), {shard(1, {"a"}), shard(2, {"b"})})),
            "green: passed, passed");
  const std::vector<std::pair<std::vector<Result>, const char*>> shortfalls{
      {{shard(1, {"a"}), shard(2, {})}, "1 of its 2 tests ran in no shard"},
      {{shard(1, {"a"}), shard(2, {"a", "b"})}, "ran in more than one shard"},
      {{shard(1, {"a"}), shard(2, {"c"}, {"a", "c"})}, "did not collect the same tests"},
      {{shard(1, {"a"}, {"a", "b"}, 3), shard(2, {"b"}, {"a", "b"}, 3)}, "in all its shards"},
  };
  for (const auto& [shards, reason] : shortfalls) {
    EXPECT_EQ(gate(gate_inputs(two_shards(), shards)), "red: failed, failed") << reason;
    EXPECT_THAT(last_detail(gate_inputs(two_shards(), shards)), HasSubstr(reason));
  }
  EXPECT_EQ(gate(gate_inputs(two_shards(), {shard(1, {"a"})})), "red: passed, no result");
}

TEST(Gate, AReusedShardIsCheckedBesideOneThatRan) {
  const auto with_reused = [](const std::vector<Result>& reused) {
    return gate(gate_inputs(two_shards(Action::reuse), {shard(1, {"a"})}, reused));
  };
  EXPECT_EQ(with_reused({shard(2, {"b"})}), "green: passed, reused");
  EXPECT_EQ(with_reused({shard(2, {})}), "red: failed, failed");
  EXPECT_EQ(with_reused({}), "red: passed, no result");
}

TEST(Gate, APassDoesNotExcuseTheWorkflowsJobs) {
  const auto ending = [](StringMap callers, const Result& result = passed()) {
    callers.emplace("plan", "success");
    return gate(
        with(gate_inputs({planned("test@cpu"), planned("docs@cpu", Action::skip)}, {result}),
             &GateInputs::callers, callers));
  };
  const std::string red = "red: passed, skipped, the workflow";
  EXPECT_EQ(ending({{"test", "success"}, {"docs", "skipped"}}), "green: passed, skipped");
  EXPECT_EQ(ending({{"test", "failure"}}), red + "'s job 'test' ended as 'failure'");
  EXPECT_EQ(ending({{"test", "cancelled"}}), red + "'s job 'test' ended as 'cancelled'");
  EXPECT_EQ(ending({{"test", "skipped"}}), red + "'s job 'test' ended as 'skipped'");
  EXPECT_EQ(ending({{"test", "success"}, {"docs", "failure"}}),
            red + "'s job 'docs' ended as 'failure'");
  EXPECT_EQ(ending({{"test", "success"}, {"plan", "skipped"}}),
            red + "'s job 'plan' ended as 'skipped'");
  EXPECT_EQ(ending({}), red + " has no job 'test'; run `ci-driver generate`");
  EXPECT_EQ(ending({{"test", "failure"}}, ended(Status::failed)), "red: failed, skipped");
}

TEST(Gate, AWorkflowCallIsJudgedByHowItEnded) {
  const auto call = [](const char* ending, bool may_fail = false) {
    PlannedCell cell = with(planned("docs@cpu"), &PlannedCell::kind, plan::Kind::workflow);
    cell.allow_failure = may_fail;
    return gate(with(gate_inputs({cell}), &GateInputs::callers, StringMap{{"docs", ending}}));
  };
  EXPECT_EQ(call("success"), "green: passed");
  EXPECT_EQ(call("failure"), "red: failed");
  EXPECT_EQ(call("failure", true), "green: allowed to fail");
  EXPECT_EQ(call("cancelled"), "red: cancelled");
  EXPECT_EQ(call("skipped"), "red: no result");
}

TEST(Gate, AnotherRunMustItselfHaveSucceeded) {
  const auto run = [](const char* conclusion, const Result& result) {
    GateInputs inputs = gate_inputs(
        {planned("test@cpu"), with(planned("docs@cpu"), &PlannedCell::kind, plan::Kind::workflow)},
        {result});
    inputs.conclusion = conclusion;
    inputs.workflow_endings["docs@cpu"] = "success";
    return gate(inputs);
  };
  EXPECT_EQ(run("success", passed()), "green: passed, passed");
  EXPECT_EQ(run("cancelled", passed()), "red: passed, passed, the run ended as 'cancelled'");
  EXPECT_EQ(run("failure", ended(Status::failed)), "red: failed, passed");
}

PlannedCell producer(Action action = Action::run) {
  return with(planned("build@cpu", action), &PlannedCell::gives_outputs, true);
}

PlannedCell dependant(const char* id = "test@cpu") {
  PlannedCell cell = planned(id);
  cell.needs = {"build@cpu"};
  cell.own_fingerprint = id;
  cell.may_cut_off = true;
  return cell;
}

Result built(const char* digest = "bytes") {
  return with(passed("build@cpu"), &Result::outputs_digest, digest);
}

/// The result of a dependant that was cut off for the outputs of `built()`.
Result cut_off(const char* id = "test@cpu") {
  const Result need = built();
  Result result = passed(id);
  result.cutoff.emplace();
  result.key = cutoff::cell_key(gate_inputs({producer()}).plan, dependant(id),
                                [&](const PlannedCell& /*cell*/) { return &need; })
                   .value();
  return result;
}

TEST(Gate, ACutOffCellIsReusedOnlyForWhatItsNeedReallyMade) {
  const auto after = [](const Result& need) {
    return gate_inputs({producer(), dependant()}, {need, cut_off()});
  };
  EXPECT_EQ(gate(after(built())), "green: passed, reused");
  EXPECT_EQ(gate(after(built("other bytes"))), "red: passed, stale");
  EXPECT_EQ(gate(after(with(built(), &Result::outputs, {{"version", "2"}}))), "red: passed, stale");
  EXPECT_THAT(last_detail(after(built("other bytes"))), HasSubstr("cut off for other outputs"));
  EXPECT_EQ(gate(after(with(built(), &Result::status, Status::failed))), "red: failed, no result");
  EXPECT_EQ(gate(after(with(built(), &Result::partial, "one stage"))), "red: partial, no result");
  EXPECT_EQ(gate(after(with(built(), &Result::fingerprint, "old"))), "red: stale, no result");
  EXPECT_EQ(gate(after(built(""))), "red: passed, no result");
}

TEST(Gate, ACutOffCellIsCheckedAgainstAReusedNeed) {
  const auto after = [](const std::vector<Result>& reused) {
    return gate_inputs({producer(Action::reuse), dependant()}, {built(), cut_off()}, reused);
  };
  EXPECT_EQ(gate(after({built()})), "green: reused, reused");
  EXPECT_EQ(gate(after({built("other bytes")})), "red: reused, stale");
  EXPECT_EQ(gate(after({})), "red: reused, no result");
  EXPECT_THAT(last_detail(after({})), HasSubstr("without a passing result of build@cpu"));
}

TEST(Gate, OnlyThePlanAllowsACellToBeCutOff) {
  PlannedCell cell = with(dependant(), &PlannedCell::may_cut_off, false);
  cell.allow_failure = true;
  EXPECT_EQ(gate(gate_inputs({producer(), cell}, {built(), cut_off()})), "red: passed, no result");
}

TEST(Gate, AnEarlierLocalCutoffCountsOnlyWhileItsKeyHolds) {
  const auto after = [](const Result& need) {
    const PlannedCell skipped = with(dependant(), &PlannedCell::action, Action::skip);
    return gate(with(gate_inputs({producer(Action::skip), skipped}, {need, cut_off()}),
                     &GateInputs::counts_unplanned, true));
  };
  EXPECT_EQ(after(built()), "green: passed, reused");
  EXPECT_EQ(after(built("other bytes")), "green: passed, skipped");
}

TEST(Gate, ACallerWithOnlyCutOffCellsMayBeSkippedButNoJobMayFail) {
  const auto ending = [](const char* refine, const char* caller, const Result& result = cut_off()) {
    const StringMap callers{
        {"plan", "success"}, {"build", "success"}, {"_refine-1", refine}, {"test", caller}};
    return gate(with(gate_inputs({producer(), dependant()}, {built(), result}),
                     &GateInputs::callers, callers));
  };
  const std::string red = "red: passed, reused, the workflow's job ";
  EXPECT_EQ(ending("success", "skipped"), "green: passed, reused");
  EXPECT_EQ(ending("skipped", "success", passed()), "green: passed, passed");
  EXPECT_EQ(ending("failure", "skipped"), red + "'_refine-1' ended as 'failure'");
  EXPECT_EQ(ending("cancelled", "skipped"), red + "'_refine-1' ended as 'cancelled'");
  // The cell ran in a later attempt, and lost its runner.
  EXPECT_EQ(ending("success", "failure"), red + "'test' ended as 'failure'");
}

TEST(Gate, AShardThatWasCutOffNeitherHidesAShortfallNorMakesOne) {
  const auto beside = [](std::vector<Result> results) {
    results.insert(results.end(), {built(), cut_off("test@cpu/shard=3")});
    return gate(gate_inputs({producer(), dependant("test@cpu/shard=1"),
                             dependant("test@cpu/shard=2"), dependant("test@cpu/shard=3")},
                            results));
  };
  EXPECT_EQ(beside({shard(1, {"a"}), shard(2, {"b"})}), "green: passed, passed, passed, reused");
  EXPECT_EQ(beside({shard(1, {"a"}), ended(Status::failed, "test@cpu/shard=2")}),
            "red: passed, passed, failed, reused");
  // Without their deals, the others have left some tests to it.
  std::vector<Result> undealt{shard(1, {"a"}, {"a", "b", "c"}), shard(2, {"b"}, {"a", "b", "c"})};
  for (Result& result : undealt) {
    result.stages.front().shares.front().shards = 3;
  }
  EXPECT_EQ(beside(undealt), "red: passed, failed, failed, reused");
}

TEST(Gate, BlockersAndProblemsOutweighPasses) {
  GateInputs inputs = gate_inputs({planned("test@cpu")}, {passed()});
  EXPECT_EQ(gate(with(inputs, &GateInputs::problems, {"a damaged result"})),
            "red: passed, a damaged result");
  inputs.plan.blockers = {"a draft"};
  EXPECT_EQ(gate(inputs), "red: passed, a draft");
}

}  // namespace
}  // namespace ci_driver::report::gate_test
