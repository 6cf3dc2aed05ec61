#include <algorithm>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ci_driver/analysis/bisection.hpp"
#include "ci_driver/analysis/runner_health.hpp"
#include "ci_driver/analysis/trends.hpp"
#include "ci_driver/analysis/weeks.hpp"
#include "ci_driver/base/duration.hpp"
#include "ci_driver/cutoff/deal.hpp"

namespace ci_driver::analysis {
namespace {

using testing::ElementsAre;
using Values = std::vector<double>;

/// Stretches of noisy measurements, each given as its level and its length.
Values noisy(const std::vector<std::pair<double, int>>& stretches, double noise = 0.01) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  std::normal_distribution<double> chance(1, noise);
  Values values;
  for (const auto& stretch : stretches) {
    std::generate_n(std::back_inserter(values), stretch.second,
                    [&] { return stretch.first * chance(random); });
  }
  return values;
}

std::vector<std::size_t> starts_in(const Values& values) {
  std::vector<std::size_t> starts;
  std::ranges::transform(find_plateaus(values).all, std::back_inserter(starts), &Plateau::begin);
  return starts;
}

TEST(Plateaus, StartAtEachLastingStep) {
  EXPECT_THAT(starts_in(noisy({{100, 300}})), ElementsAre(0));
  EXPECT_THAT(starts_in(noisy({{100, 40}, {110, 7}, {100, 30}, {1, 5}})),
              ElementsAre(0, 40, 47, 77));
}

TEST(Plateaus, LeaveOutWhatDoesNotLast) {
  const Values values = noisy({{100, 20}, {300, 4}, {100, 20}, {150, 4}});
  const Plateaus found = find_plateaus(values);
  ASSERT_EQ(found.all.size(), 1);
  EXPECT_NEAR(found.all.front().value, 100, 1);
  EXPECT_LT(found.noise, 4);
}

TEST(Plateaus, TakeExactAndNegativeAndFewValues) {
  EXPECT_THAT(starts_in({7}), ElementsAre(0));
  EXPECT_THAT(starts_in({99, 101, 100, 102, 98, 100, 120, 120, 120, 120, 120, 120, 120}),
              ElementsAre(0, 6));
  EXPECT_THAT(starts_in(Values(12)), ElementsAre(0));
  EXPECT_THAT(starts_in({0, 0, 0, 0, 0, -3, -3, -3, -3, -3}), ElementsAre(0, 5));
  EXPECT_EQ(find_plateaus(Values{8, 8, 8, 8, 8, 9, 9, 9, 9, 9}).noise, 0);
}

TEST(Plateaus, AreNotWidenedByEarlierRegressions) {
  for (const Values& values :
       {Values{100, 101, 99, 100, 100, 50, 100, 50, 100},
        Values{900, 901, 899, 900, 902, 900, 500, 900, 901, 500, 899, 900, 500, 901, 900},
        noisy({{100, 10}, {80, 2}, {60, 2}, {40, 12}}, 0.002),
        noisy({{100, 10}, {50, 3}, {100, 3}, {50, 1}, {100, 1}}, 0.0001),
        noisy({{100, 10}, {50, 4}, {100, 4}, {70, 1}}, 0.002)}) {
    const Plateaus found = find_plateaus(values);
    EXPECT_LT(found.noise, 0.03 * found.all.back().value);
    EXPECT_EQ(found.all.size(), values.back() < 50 ? 2 : 1);
  }
}

TEST(Plateaus, AreNotWidenedByTwoOutliersAmongAFew) {
  const Plateaus found = find_plateaus(Values{100, 300, 101, 99, 300, 100});
  EXPECT_EQ(found.all.back().value, 100);
  EXPECT_LT(found.noise, 5);
}

TEST(Plateaus, FollowAStepAfterWhichTheValuesAreNoisierOrKeepMoving) {
  const Values noisier = noisy({{50, 30}}, 0.04);
  const Values stairs = noisy({{50, 3}, {48, 3}, {46, 3}, {44, 3}}, 1e-9);
  for (const Values& later : {noisier, stairs}) {
    Values values = noisy({{100, 40}}, 0.002);
    for (const double value : later) {
      values.push_back(value);
      Values back_once = values;
      back_once.push_back(100);
      for (const Values& series : {values, back_once}) {
        const Plateaus found = find_plateaus(series);
        EXPECT_EQ(found.all.back().value + found.noise < 65, values.size() >= 45) << series.size();
      }
    }
  }
}

TEST(Plateaus, CountASecondModeAsNoise) {
  Values values = noisy({{100, 60}}, 0.002);
  for (std::size_t i = 2; i < values.size(); i += 3) {
    values[i] *= 1.2;
  }
  EXPECT_GT(find_plateaus(values).noise, 19);
}

AttemptSummary measured(std::uint64_t run, double value, const std::string& schedule = "") {
  return {.cell = "a@p",
          .run = run,
          .schedule = schedule,
          .readings = {{"s", "m", "ms", Better::lower, value}}};
}

TEST(Trends, CountAReRunOnceAndAtItsOwnCommit) {
  Summaries attempts{measured(1, 11), measured(3, 30), measured(2, 20), measured(1, 10)};
  attempts.front().record = "later";
  EXPECT_THAT(find_trends(attempts).at(0).values, ElementsAre(11, 20, 30));
}

TEST(Trends, JudgeByTheRunsOwnScheduleOnceItHasEnough) {
  Summaries attempts(5, measured(0, 10));
  attempts.insert(attempts.end(), 4, measured(0, 99, "nightly"));
  const auto level = [&] {
    return levels_for(find_trends(attempts), "nightly", "").begin()->second.value;
  };
  EXPECT_EQ(level(), 10);
  attempts.push_back(measured(0, 99, "nightly"));
  EXPECT_EQ(level(), 99);
  EXPECT_TRUE(levels_for(find_trends(attempts), "", "size=large").empty());
}

void add_attempts(Summaries& attempts, const std::string& runner, const std::string& cell,
                  std::size_t passes, std::size_t faults) {
  for (std::size_t i = 0; i < passes + faults; ++i) {
    attempts.push_back({.cell = cell,
                        .status = i < passes ? results::Status::passed : results::Status::fault,
                        .runner = runner,
                        .started = -static_cast<double>(i)});
  }
}

Strings sick_among(const Summaries& attempts) {
  Strings sick;
  for (const MachineHealth& runner : judge_runners(attempts, {}).runners) {
    if (runner.is_sick) {
      sick.push_back(runner.runner);
    }
  }
  return sick;
}

TEST(Runners, AreComparedOnlyWithThoseOfTheirPlatformAndByTheirLatestAttempts) {
  Summaries attempts;
  add_attempts(attempts, "fine", "a@cpu", 49, 1);
  add_attempts(attempts, "repaired", "a@cpu", 50, 40);
  add_attempts(attempts, "sick", "b@cpu", 40, 10);
  add_attempts(attempts, "rough-1", "a@gpu", 35, 15);
  add_attempts(attempts, "rough-2", "a@gpu", 38, 12);
  add_attempts(attempts, "alone", "a@rare", 1, 20);
  EXPECT_THAT(sick_among(attempts), ElementsAre("sick"));
}

TEST(Weeks, StartOnMondayAndCountEachRunOnce) {
  const double monday = *parse_day("2026-12-21");
  const Summaries attempts{
      {.cell = "a@p", .devices = {{}, {}}, .started = monday - 1, .seconds = 70, .gpu_wait = 10}};
  const RunRecord run{.time = monday + (7 * 86400), .run = 5, .spared = {"a@p", "unknown@p"}};
  const std::vector<Week> weeks = add_up_weeks(attempts, {run, run});
  ASSERT_EQ(weeks.size(), 3);
  EXPECT_EQ(weeks[1].start, monday);
  EXPECT_EQ(weeks[0].spent, 120);
  EXPECT_EQ(weeks[2].saved, 120);
}

TEST(Bisecting, HalvesWhatIsUnknownAndTriesTheGoodCommitLast) {
  using enum Verdict;
  EXPECT_EQ(narrow_down({unknown, unknown, unknown, unknown, bad}).next, 2);
  EXPECT_EQ(narrow_down({unknown, unknown, untestable, bad, unknown, bad}).next, 1);
  EXPECT_EQ(narrow_down({unknown, bad, unknown, bad}).next, 0);
  const Bracket done = narrow_down({unknown, bad, good, untestable, bad});
  EXPECT_EQ(std::tuple(done.good, done.bad, done.next), std::tuple(2, 4, std::nullopt));
}

TEST(Bisecting, NeedsSeveralTriesOfAFlakyTest) {
  using enum Verdict;
  EXPECT_EQ(Repeats{3}.settle({.bad = 2}), unknown);
  EXPECT_EQ(Repeats{3}.settle({.bad = 3}), bad);
  EXPECT_EQ(Repeats{3}.settle({.good = 1, .bad = 5}), good);
  EXPECT_EQ((Repeats{3, true}.settle({.good = 2})), unknown);
  EXPECT_EQ((Repeats{3, true}.settle({.good = 9, .bad = 1})), bad);
  EXPECT_EQ(tries_to_rule_out(0.5), 8);
}

TEST(DealingByTime, PutsTheLongestFirstAndThenDealsTheUnknownRound) {
  const TestDurations durations{
      {duration_key("a"), 10}, {duration_key("b"), 50}, {duration_key("c"), 30}};
  EXPECT_THAT(cutoff::deal_by_time({"a", "b", "c", "x", "y", "z"}, durations, 2),
              ElementsAre(1, 0, 1, 1, 0, 1));
  EXPECT_THAT(cutoff::deal_by_time({"a", "b", "c", "d"}, {}, 3), ElementsAre(0, 1, 2, 0));
}

}  // namespace
}  // namespace ci_driver::analysis
