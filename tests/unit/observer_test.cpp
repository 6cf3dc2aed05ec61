#include "ci_driver/run/observer.hpp"

#include "run_fakes.hpp"

namespace ci_driver::run {
namespace {

constexpr const char* k_two_jobs = R"(
jobs:
  a: {platforms: cpu, stages: [run: one]}
  b: {platforms: cpu, stages: [run: two]}
)";

TEST(Observers, LearnOfEachCellsWrittenResultBeforeTheNextStarts) {
  FakeRun fake(k_two_jobs);
  fake.commands.replies["one"] = {exits_with(1)};
  EventLog second;
  Observers both({&fake.log, &second});
  const auto finished = fake.run(both);
  EXPECT_EQ(fake.log.events, (Strings{"started a@cpu", "stage one", "failed a@cpu", "started b@cpu",
                                      "stage two", "passed b@cpu"}));
  EXPECT_EQ(second.events, fake.log.events);
  EXPECT_EQ(second.written.at(0), to_json(finished.at(0).result));
}

TEST(Observers, OneThatThrowsAtAStartFaultsThatCellAloneAndTheRestAreStillTold) {
  FakeRun fake(k_two_jobs);
  EventLog first;
  first.refuses = "a@cpu";
  Observers both({&first, &fake.log});
  fake.run(both);
  EXPECT_EQ(fake.log.events,
            (Strings{"started a@cpu", "aborted: the observer refuses it", "fault a@cpu",
                     "started b@cpu", "stage two", "passed b@cpu"}));
}

TEST(Observers, ACellWhoseEarlierPassStandsNeitherStartsNorEnds) {
  FakeRun fake(k_two_jobs);
  fake.passes.cells = {"a@cpu"};
  fake.run();
  EXPECT_EQ(fake.log.events,
            (Strings{"reused a@cpu", "started b@cpu", "stage two", "passed b@cpu"}));
}

TEST(Observers, ACellThatCannotBeSetUpStillEnds) {
  FakeRun fake("jobs: {a: {platforms: amd, stages: [run: one]}}");
  fake.run();
  EXPECT_THAT(
      fake.log.events,
      testing::ElementsAre("started a@amd", testing::StartsWith("aborted: this machine cannot"),
                           "fault a@amd"));
}

TEST(Observers, LearnOfANeedThatIsRebuiltOnTheWay) {
  FakeRun fake(R"(
jobs:
  build: {platforms: cpu, outputs: out, stages: [run: make]}
  test: {platforms: cpu, needs: build, stages: [run: check]}
)");
  fake.reuse("build@cpu");
  const auto make = [](const process::Command& command) { write_file(command.dir / "out", "x"); };
  fake.commands.replies["make"] = {Reply{.effect = make}};
  fake.run();
  EXPECT_EQ(fake.log.events, (Strings{"started test@cpu", "started build@cpu", "stage make",
                                      "passed build@cpu", "stage check", "passed test@cpu"}));
}

TEST(Observers, SeeNoSecretInOutputOrResults) {
  FakeRun fake("jobs: {a: {platforms: cpu, secrets: TOKEN, stages: [run: one, run: two]}}");
  fake.settings.env["TOKEN"] = "open-sesame";
  const auto leak = [](const process::Command& command) {
    append_file(command.env.at("GITHUB_OUTPUT"), "key=announced-later\n");
  };
  fake.commands.replies["one"] = {Reply{{}, "it is open-sesame\n", leak}};
  fake.commands.replies["two"] = {exits_with(0, "::add-mask::announced-later\n")};
  EXPECT_EQ(fake.run().outputs.at("key"), "***");
  EXPECT_THAT(fake.log.text, testing::StartsWith("it is ***\n"));
  EXPECT_THAT(fake.log.written.at(0), testing::Not(testing::HasSubstr("announced-later")));
}

}  // namespace
}  // namespace ci_driver::run
