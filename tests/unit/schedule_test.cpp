#include "ci_driver/run/schedule.hpp"

#include "ci_driver/run/cell_queue.hpp"
#include "run_fakes.hpp"

namespace ci_driver::run {
namespace {

constexpr const char* k_pipeline = R"(
caches: {llvm: {path: llvm, key: pin, platform: cpu, stages: [run: make llvm]}}
jobs:
  build: {platforms: cpu, needs: llvm, outputs: dist, stages: [{name: compile, run: make}]}
  test: {platforms: amd, needs: build@cpu, stages: [{name: unit, run: a}, {name: e2e, run: b}]}
  lint: {platforms: cpu, stages: [{name: ruff, run: ruff}]}
)";

Strings scheduled(const FakeRun& fake) {
  return fake.ids_of(fake.schedule().cells);
}

std::optional<std::string> lacks_gpus(const matrix::Cell& cell) {
  return cell.uses_gpu() ? std::optional("no GPU") : std::nullopt;
}

TEST(Schedule, ASelectedCellBringsItsNeedsFirst) {
  FakeRun fake(k_pipeline);
  fake.settings.selection.cells = {"test"};
  const Schedule schedule = fake.schedule();
  EXPECT_EQ(fake.ids_of(schedule.cells), (Strings{"llvm@cpu", "build@cpu", "test@amd"}));
  EXPECT_EQ(fake.ids_of(schedule.chosen), Strings{"test@amd"});
  // The gate must not take the cell that was left out for one that had no need to run.
  EXPECT_EQ(schedule.record.find("lint@cpu")->untested, plan::Untested::machine);
}

TEST(Schedule, LeavesOutWhatThisMachineCannotRunAndWhatNeedsThat) {
  FakeRun fake(R"(
jobs:
  tune: {platforms: amd, stages: [run: a]}
  plot: {platforms: cpu, needs: tune@amd, stages: [run: b]}
  lint: {platforms: cpu, stages: [run: c]}
)");
  fake.machine.why_unfit = lacks_gpus;
  EXPECT_EQ(scheduled(fake), Strings{"lint@cpu"});
  EXPECT_EQ(fake.schedule().notes, (Strings{"tune@amd is not run here: no GPU",
                                            "plot@cpu is not run here: it needs tune@amd"}));
}

TEST(Schedule, BuildsNoCacheThatNothingHereNeeds) {
  FakeRun fake(R"(
caches: {llvm: {path: llvm, key: pin, platform: cpu, stages: [run: make]}}
jobs: {test: {platforms: amd, needs: llvm, stages: [run: a]}}
)");
  EXPECT_EQ(scheduled(fake), (Strings{"llvm@cpu", "test@amd"}));
  fake.machine.why_unfit = lacks_gpus;
  EXPECT_EQ(scheduled(fake), Strings());
}

TEST(Schedule, AReusedNeedRunsOnlyIfItsOutputsWereNotKept) {
  FakeRun fake(k_pipeline);
  fake.settings.selection.cells = {"test"};
  fake.reuse("build@cpu");
  EXPECT_EQ(scheduled(fake), Strings{"test@amd"});
  fake.reuse("build@cpu", false);
  EXPECT_THAT(scheduled(fake), testing::Contains("build@cpu"));
  EXPECT_EQ(fake.schedule().record.find("build@cpu")->reason, "needed by test@amd");
}

TEST(Schedule, OnlyAWholePassOfThePlannedFingerprintStandsForANeed) {
  FakeRun fake(k_pipeline);
  fake.settings.selection.cells = {"test"};
  const std::size_t build = fake.index_of("build@cpu");
  fake.plan.cells[build].fingerprint = "planned";
  const auto stands = [&](const std::function<void(results::Result&)>& change) {
    results::Result pass;
    pass.cell = "build@cpu";
    pass.fingerprint = "planned";
    change(pass);
    fake.machine.earlier = {{pass, "somewhere"}};
    return fake.schedule().delivered.contains(build);
  };
  EXPECT_TRUE(stands([](results::Result&) {}));
  EXPECT_FALSE(stands([](results::Result& result) { result.fingerprint = "older"; }));
  EXPECT_FALSE(stands([](results::Result& result) { result.partial = "it ran with --stage"; }));
  EXPECT_FALSE(stands([](results::Result& result) { result.status = results::Status::failed; }));
}

TEST(Schedule, OnlyRunsNoNeed) {
  FakeRun fake(k_pipeline);
  fake.settings.selection.cells = {"test"};
  fake.settings.only = true;
  EXPECT_EQ(scheduled(fake), Strings{"test@amd"});
}

TEST(Schedule, StagesNarrowTheCellsThatHaveThemButNotTheirNeeds) {
  FakeRun fake(k_pipeline);
  fake.settings.selection.stages = {"un*"};
  const Schedule schedule = fake.schedule();
  EXPECT_EQ(fake.ids_of(schedule.chosen), Strings{"test@amd"});
  const run::Run run{fake.matrix, fake.plan, fake.settings, schedule};
  EXPECT_EQ(run.choice_of(fake.index_of("test@amd"))->stages.size(), 1);
  EXPECT_FALSE(run.choice_of(fake.index_of("build@cpu")));
}

constexpr const char* k_suites = R"(
jobs:
  ran: {platforms: cpu, stages: [run: make, {name: unit, run: a, junit: a.xml}, {run: b, junit: b.xml}]}
  unrun: {platforms: cpu, stages: [{name: unit, run: a, junit: a.xml}]}
)";

/// Has the stage `unit` of `ran@cpu` remember `tests`.
void remember(FakeRun& fake, const std::vector<results::KnownTest>& tests) {
  fake.machine.last_run = [tests](const matrix::Cell& cell) {
    const results::LastRun last_run{.stages = {{"unit", tests, true}}};
    return cell.id == "ran@cpu" ? std::optional(last_run) : std::nullopt;
  };
}

/// Each chosen test as "CELL STAGE TEST", where the stage is a position.
Strings chosen_tests_of(const FakeRun& fake) {
  Strings chosen;
  for (const auto& [cell, choice] : fake.schedule().choices) {
    for (const auto& [position, stage] : choice.stages) {
      for (const std::string& test : stage.tests.at("")) {
        chosen.push_back(fmt::format("{} {} {}", fake.matrix.cells[cell].id, position, test));
      }
    }
  }
  return chosen;
}

TEST(Schedule, AKnownTestGoesToItsStageAndAnyOtherIsSoughtWhereTestsHaveRun) {
  FakeRun fake(k_suites);
  remember(fake, {{"a*", "a*", ""}, {"ab", "ab", ""}});
  fake.settings.selection = {.tests = {"a*"}};
  EXPECT_EQ(chosen_tests_of(fake), Strings{"ran@cpu 1 a*"});
  fake.settings.selection = {.stages = {"unit"}, .tests = {"a?"}};
  EXPECT_EQ(chosen_tests_of(fake), (Strings{"ran@cpu 1 a*", "ran@cpu 1 ab"}));
  fake.settings.selection = {.tests = {"new"}};
  EXPECT_EQ(chosen_tests_of(fake), (Strings{"ran@cpu 1 new", "ran@cpu 2 new"}));
  fake.settings.selection = {.cells = {"ran", "unrun"}, .tests = {"ab"}};
  EXPECT_EQ(chosen_tests_of(fake), (Strings{"ran@cpu 1 ab", "unrun@cpu 0 ab"}));
}

TEST(Schedule, FailedTestsAreChosenByTheirOwnNamesUnlessTheyCannotRunHere) {
  FakeRun fake(k_suites);
  remember(fake, {{"a (1 of 2)", "a", "", false, true}, {"b", "b", ""}});
  fake.settings.selection.only_failed = true;
  EXPECT_EQ(chosen_tests_of(fake), Strings{"ran@cpu 1 a"});
  fake.machine.why_unfit = [](const matrix::Cell&) { return "no GPU"; };
  EXPECT_THROW(scheduled(fake), UserError);
}

TEST(SoughtTests, AreFoundByAnySpellingOrByWhatTheirRunnerMatched) {
  results::Result result;
  result.stages.push_back({.name = "unit", .cases = {{"t.a::b"}}, .matched = {"t/folder"}});
  const std::vector<SoughtTest> sought{{"t/a.py::b"}, {"t/a.py::?"},         {"t/folder"},
                                       {"*c"},        {"other", {"t.a::b"}}, {"b"}};
  EXPECT_EQ(not_found(sought, {&result}), (Strings{"*c", "b"}));
}

TEST(Schedule, RefusesWhatIsNotThere) {
  FakeRun fake(k_pipeline);
  fake.settings.selection = {.cells = {"tset"}};
  EXPECT_THROW(scheduled(fake), UserError);
  fake.settings.selection = {.cells = {"lint"}, .stages = {"unit"}};
  EXPECT_THROW(scheduled(fake), UserError);
  fake.settings.selection = {};
  fake.plan.cells.pop_back();
  EXPECT_THROW(scheduled(fake), UserError);
}

/// Starts every cell that can start now.
Strings start_all(CellQueue& queue, const FakeRun& fake) {
  std::vector<std::size_t> started;
  while (const auto cell = queue.start_next()) {
    started.push_back(*cell);
  }
  return fake.ids_of(started);
}

TEST(CellQueue, StartsACellOnceItsNeedsHavePassed) {
  const FakeRun fake(k_pipeline);
  CellQueue queue(fake.matrix, fake.plan, fake.schedule().cells);
  EXPECT_EQ(start_all(queue, fake), Strings{"llvm@cpu"});  // A cache runs alone.
  queue.finish(fake.index_of("llvm@cpu"), true);
  EXPECT_THAT(start_all(queue, fake), testing::UnorderedElementsAre("build@cpu", "lint@cpu"));
  queue.finish(fake.index_of("build@cpu"), true);
  EXPECT_EQ(start_all(queue, fake), Strings{"test@amd"});
}

TEST(CellQueue, NeverStartsWhatRestsOnAFailure) {
  const FakeRun fake(k_pipeline);
  CellQueue queue(fake.matrix, fake.plan, fake.schedule().cells);
  start_all(queue, fake);
  queue.finish(fake.index_of("llvm@cpu"), false);
  EXPECT_EQ(start_all(queue, fake), Strings{"lint@cpu"});
  EXPECT_TRUE(queue.has_running_cells());
  queue.finish(fake.index_of("lint@cpu"), true);
  EXPECT_EQ(start_all(queue, fake), Strings());
  EXPECT_FALSE(queue.has_running_cells());
}

TEST(CellQueue, DoesNotWaitForANeedThatIsNotScheduled) {
  const FakeRun fake(k_pipeline);
  CellQueue queue(fake.matrix, fake.plan, {fake.index_of("test@amd")});
  EXPECT_EQ(start_all(queue, fake), Strings{"test@amd"});
}

TEST(CellQueue, CellsThatWriteOnePathTakeTurnsInOrder) {
  const FakeRun fake(R"(
jobs:
  a: {platforms: cpu, outputs: out, stages: [run: a]}
  b: {platforms: cpu, stages: [{run: b, junit: out/*.xml}]}
  c: {platforms: cpu, outputs: other, stages: [run: c]}
)");
  CellQueue queue(fake.matrix, fake.plan, fake.schedule().cells);
  EXPECT_EQ(start_all(queue, fake), (Strings{"a@cpu", "c@cpu"}));
  queue.finish(fake.index_of("a@cpu"), false);
  EXPECT_EQ(start_all(queue, fake), Strings{"b@cpu"});
}

TEST(CellQueue, CellsThatAreGivenTheSameOutputsRunSideBySide) {
  const FakeRun fake(R"(
jobs:
  build: {platforms: cpu, outputs: out, stages: [run: make]}
  a: {platforms: cpu, needs: build, stages: [run: a]}
  b: {platforms: cpu, needs: build, stages: [run: b]}
)");
  CellQueue queue(fake.matrix, fake.plan, {fake.index_of("a@cpu"), fake.index_of("b@cpu")});
  EXPECT_EQ(start_all(queue, fake), (Strings{"a@cpu", "b@cpu"}));
}

}  // namespace
}  // namespace ci_driver::run
