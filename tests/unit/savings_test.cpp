#include "ci_driver/results/savings.hpp"

#include <gmock/gmock.h>

#include "ci_driver/plan/views.hpp"
#include "ci_driver/report/baseline.hpp"
#include "ci_driver/report/findings.hpp"
#include "ci_driver/results/last_run.hpp"
#include "ci_driver/results/outcomes.hpp"
#include "gate_builders.hpp"

namespace ci_driver::report::savings_test {
namespace {

using builders::planned;
using builders::result_of;
using builders::with;
using plan::PlannedCell;
using results::Metric;
using results::Outcome;
using results::Result;
using results::StageResult;
using results::Status;
using results::TestCase;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

TestCase carried(std::string name, double seconds, std::string item = "") {
  return {.name = std::move(name),
          .outcome = Outcome::reused,
          .seconds = seconds,
          .item = std::move(item),
          .is_carried = true};
}

TestCase reusable(std::string name, Outcome outcome) {
  return {.name = std::move(name), .outcome = outcome, .would_be_reused = true};
}

Result with_tests(std::string cell, std::vector<TestCase> cases, Status status = Status::passed) {
  Result result =
      result_of(std::move(cell),
                {with(builders::stage("e2e", status), &StageResult::cases, std::move(cases))});
  result.tests.add(result.stages.front().cases);
  return result;
}

PlannedCell on_gpu(const std::string& id, plan::Action action = plan::Action::run) {
  return with(planned(id, action), &PlannedCell::gpu, "gfx942");
}

Metric metric(std::string name, double value, bool is_carried = false) {
  return {std::move(name), value, "", std::nullopt, std::nullopt, is_carried};
}

TEST(ReusedTests, CountTowardsMinTestsButAreNoPassAndNoTry) {
  const std::vector cases{
      carried("a", 1), with(carried("b", 0), &TestCase::outcome, Outcome::skipped), TestCase{"c"}};
  EXPECT_EQ(with_tests("t@cpu", cases).tests.describe(), "1 passed, 1 skipped, 1 reused");
  EXPECT_EQ(results::judge_tests(cases, 2), std::nullopt);
  EXPECT_NE(results::judge_tests(cases, 3), std::nullopt);
  EXPECT_THAT(tries_of(cases[0]), IsEmpty());
  EXPECT_THAT(tries_of(cases[1]), IsEmpty());
}

TEST(ReusedTests, SurviveTheResultFile) {
  Result result = with_tests("t@gpu", {carried("a", 2), reusable("b", Outcome::failed)});
  result.key = "k";
  result.cutoff = {7, 1.5};
  result.would_be_cut_off = true;
  result.unreproducible = {"a.so", 3};
  result.stages[0].not_measured = {"coverage"};
  result.stages[0].metrics = {metric("size", 1, true)};
  const Result read = results::result_from_json(to_json(result), "it");
  EXPECT_EQ(std::tuple(read.key, read.would_be_cut_off, read.tests.reused),
            std::tuple("k", true, 1U));
  EXPECT_EQ(seconds_saved(read), 1.5);
  EXPECT_TRUE(has_partial_coverage(read));
  EXPECT_TRUE(read.stages[0].cases[0].is_carried && read.stages[0].metrics[0].is_carried);
  EXPECT_EQ(to_json(read), to_json(result));
  EXPECT_THAT(to_json(read), HasSubstr(R"("missed": 1)"));
}

TEST(ReusedTests, OfAnItemAreNotTimedTwice) {
  EXPECT_EQ(seconds_saved(with_tests("t@gpu", {carried("a.py", 5, "a.py"),
                                               carried("x", 4, "a.py"),
                                               carried("b.py", 2, "b.py"),
                                               {"c.py", {}, 9}})),
            7);
}

TEST(ReusedTests, OfAnItemStayKnownToTheNextRun) {
  const auto ran = [](const char* item) { return TestCase{.name = item, .log = "log"}; };
  results::LastRun last_run = last_run_of(with_tests(
      "t@gpu", {ran("a"), {.name = "x", .item = "a"}, ran("b"), {.name = "y", .item = "b"}}));
  last_run.add(with_tests("t@gpu", {carried("a", 1, "a"), ran("b"), {.name = "z", .item = "b"}}),
               true);
  Strings known;
  for (const results::KnownTest& test : last_run.stages.at(0).tests) {
    known.push_back(test.is_item ? test.item : test.name + " of " + test.item);
  }
  EXPECT_THAT(known, UnorderedElementsAre("a", "x of a", "b", "z of b"));
}

TEST(Misses, AreFailuresAndNotFlakesOrFaults) {
  Result result = with_tests("t@gpu",
                             {reusable("a", Outcome::passed),
                              reusable("b", Outcome::flaky),
                              reusable("c", Outcome::failed),
                              {"d", Outcome::failed}},
                             Status::failed);
  result.would_be_cut_off = true;
  EXPECT_EQ(miss_rate_of(result).describe(), "1 of 3 tests (33.3%) and 1 of 1 cell (100.0%)");
  result.status = Status::fault;
  EXPECT_EQ(miss_rate_of(result).cells, results::Misses());
}

TEST(Savings, CountGpuCellsOfThisRunAlone) {
  const Result cut_off =
      with(with_tests("b@gpu", {carried("b", 1)}), &Result::cutoff, results::Cutoff{7, 120});
  const auto row = [](PlannedCell cell, State state, Result result) {
    return Row{std::move(cell), state, "", results::ResultFolder{std::move(result), "results"}};
  };
  Verdict verdict;
  verdict.rows = {
      row(on_gpu("a@gpu"), State::passed, with_tests("a@gpu", {carried("a", 30), {"ran"}})),
      row(on_gpu("b@gpu"), State::reused, cut_off),
      row(planned("c@cpu"), State::passed, with_tests("c@cpu", {carried("c", 600)})),
      row(on_gpu("d@gpu", plan::Action::reuse), State::reused,
          with(with_tests("d@gpu", {{"d"}}), &Result::seconds, 60)),
      row(on_gpu("e@gpu"), State::stale, cut_off)};
  const Findings findings = examine(verdict, nullptr);
  EXPECT_EQ(describe_savings(findings.cutoff),
            "1 test run, 3 reused; 1 cell cut off; 2.5 GPU minutes saved");
  EXPECT_EQ(describe(findings.spending),
            "0 GPU minutes spent; 1 GPU cell spared, worth about 1.0 minutes");
}

TEST(Savings, AreForecastInThePlan) {
  plan::Plan plan;
  plan.cells = {with(on_gpu("a@gpu"), &PlannedCell::forecast, plan::Forecast{false, 2, 5, 30}),
                with(on_gpu("b@gpu", plan::Action::reuse), &PlannedCell::forecast,
                     plan::Forecast{true, 0, 7, 60, "the same outputs"}),
                with(planned("c@cpu"), &PlannedCell::forecast, plan::Forecast{false, 1, 1, 600})};
  const std::string text = render_markdown(plan);
  EXPECT_THAT(text, HasSubstr("3 tests to run, 13 reused; 1 cell cut off; 1.5 GPU minutes saved"));
  EXPECT_THAT(text, HasSubstr("2 tests to run, 5 reused"));
  EXPECT_THAT(text, HasSubstr("the same outputs"));
}

TEST(NextBaseline, TakesNoPartialCoverageOfAnyShardAndNoCarriedMetric) {
  const auto measured = [](const char* cell, const char* file, std::vector<Metric> metrics) {
    Result result = with_tests(cell, {});
    result.stages[0].coverage = {file};
    result.stages[0].metrics = std::move(metrics);
    return result;
  };
  results::Baseline earlier;
  earlier.results = {
      {measured("t@gpu/shard=1", "old", {metric("a", 1), metric("b", 1)}), "earlier"}};
  Result first = measured("t@gpu/shard=1", "new", {metric("a", 2), metric("b", 3, true)});
  first.stages[0].not_measured = {"coverage"};
  const Verdict verdict =
      judge(builders::gate_inputs({planned("t@gpu/shard=1"), planned("t@gpu/shard=2")},
                                  {first, measured("t@gpu/shard=2", "new", {})}));

  const results::Baseline next = next_baseline(verdict, 2, &earlier);
  const StageResult& kept = next.results.at(0).result.stages.at(0);
  EXPECT_EQ(next.results[0].folder, "earlier");
  EXPECT_THAT(kept.coverage, ElementsAre("old"));
  EXPECT_THAT(kept.metrics, ElementsAre(Field(&Metric::value, 2), Field(&Metric::value, 1)));
  EXPECT_THAT(next.results.at(1).result.stages.at(0).coverage, IsEmpty());
}

}  // namespace
}  // namespace ci_driver::report::savings_test
