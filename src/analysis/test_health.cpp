#include "ci_driver/analysis/test_health.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "ci_driver/base/statistics.hpp"

namespace ci_driver::analysis {
namespace {

using results::Outcome;
using results::Status;
using results::TestCase;

constexpr std::size_t k_runs_for_a_duration = 5;

/// What became of a test in one attempt. After a retry it has both failed and passed.
struct TestRun {
  const AttemptSummary* attempt;
  float seconds;
  bool has_passed;
  bool has_failed;
};

struct Track {
  std::vector<TestRun> runs;
  const TestCase* last_failure = nullptr;
  bool is_current = false;      ///< It is among the latest tests of its stage.
  bool is_skipped_now = false;  ///< It was skipped after its last run.
  bool is_retried_stage = false;
};

/// The runs of each test of one stage.
class StageTracks {
public:
  void add(const AttemptSummary& attempt, const StageTests& stage, bool is_latest) {
    m_has_left_out_tests |= is_latest && attempt.has_carried_work;
    if (stage.passing) {
      std::vector<Track*>& tracks = m_by_list[stage.passing.get()];
      for (std::size_t i = tracks.size(); i < stage.passing->size(); ++i) {
        tracks.push_back(&m_tracks[(*stage.passing)[i]]);
      }
      for (std::size_t i = 0; i < tracks.size(); ++i) {
        tracks[i]->runs.push_back({&attempt, stage.seconds[i], true, false});
        tracks[i]->is_current |= is_latest;
      }
    }
    for (const TestCase& test : stage.others) {
      Track& track = m_tracks[test.name];
      track.is_current |= is_latest;
      track.is_skipped_now |= track.runs.empty() && test.outcome == Outcome::skipped &&
                              test.skip != results::Skip::not_reached;
      track.is_retried_stage = test.outcome == Outcome::flaky && test.name == stage.name;
      if (has_failed(test) || test.outcome == Outcome::passed) {
        add_failed(attempt, test, track);
      }
    }
    add_stage_itself(attempt, stage, is_latest);
  }

  /// Visits the tests that the stage still has. A passing test that was reused is in no record.
  void for_each(const auto& visit) const {
    for (const auto& [name, track] : m_tracks) {
      if (track.is_current ||
          (m_has_left_out_tests && !track.runs.empty() && track.runs.front().has_passed)) {
        visit(name, track);
      }
    }
  }

private:
  static void add_failed(const AttemptSummary& attempt, const TestCase& test, Track& track) {
    const bool has_passed =
        std::ranges::count(tries_of(test), Outcome::passed, &results::Try::outcome) > 0;
    track.runs.push_back({&attempt, static_cast<float>(test.seconds), has_passed, true});
    track.last_failure = track.last_failure ? track.last_failure : &test;
  }

  /// A stage that has no tests is tracked as a test without a name.
  void add_stage_itself(const AttemptSummary& attempt, const StageTests& stage, bool is_latest) {
    const bool is_retried = stage.others.size() == 1 && stage.others.front().name == stage.name &&
                            stage.others.front().outcome == Outcome::flaky;
    const bool has_failed_alone =
        stage.status == Status::failed && std::ranges::none_of(stage.others, results::has_failed);
    if (stage.status == Status::passed || has_failed_alone) {
      Track& track = m_tracks[""];
      track.runs.push_back({&attempt, 0, !has_failed_alone, has_failed_alone || is_retried});
      track.is_current |= is_latest || has_failed_alone;
    }
  }

  std::unordered_map<std::string_view, Track> m_tracks;
  std::unordered_map<const Strings*, std::vector<Track*>> m_by_list;
  bool m_has_left_out_tests = false;
};

/// By stage id. Shards, tiers and scopes may each have tests of their own, so each has its own
/// latest attempt. One in which a stage failed before it found any test does not count as that.
std::map<std::string_view, StageTracks> track_tests(const std::vector<AttemptTests>& attempts) {
  using Lane = std::tuple<std::string_view, std::string_view, Tier>;
  std::map<Lane, std::set<std::string_view>> lanes;  // The stages whose tests are yet to be seen.
  std::map<std::string_view, StageTracks> stages;
  for (const auto& [attempt, tests] : attempts) {
    const auto [lane, is_new] = lanes.try_emplace({attempt->cell, attempt->scope, attempt->tier});
    std::set<std::string_view>& unlisted = lane->second;
    for (const StageTests& stage : tests) {
      if (is_new) {
        unlisted.insert(stage.id);
      }
      stages[stage.id].add(*attempt, stage, unlisted.contains(stage.id));
      if (stage.status == Status::passed || stage.passing || !stage.others.empty()) {
        unlisted.erase(stage.id);
      }
    }
  }
  return stages;
}

std::string letters_of(const Track& track) {
  std::unordered_set<std::string_view> passing_inputs;
  for (const TestRun& run : track.runs) {
    if (run.has_passed) {
      passing_inputs.insert({run.attempt->inputs, run.attempt->second_key});
    }
  }
  passing_inputs.erase("");
  std::string letters;
  for (const TestRun& run :
       std::span(track.runs).first(std::min(track.runs.size(), k_runs_judged))) {
    const bool also_passed = run.has_passed || passing_inputs.contains(run.attempt->inputs) ||
                             passing_inputs.contains(run.attempt->second_key);
    const char failure = also_passed ? 'k' : 'f';
    letters += run.has_failed ? failure : 'p';
  }
  std::ranges::reverse(letters);
  return letters;
}

/// Nothing if the latest of `runs` passed.
std::optional<Streak> streak_of(const std::vector<TestRun>& runs, bool has_older) {
  const auto pass = std::ranges::find_if(runs, &TestRun::has_passed);
  if (pass == runs.begin()) {
    return std::nullopt;
  }
  return Streak{std::prev(pass)->attempt->commit, static_cast<std::size_t>(pass - runs.begin()),
                pass == runs.end() && has_older};
}

/// A re-run of an old workflow run tests an old commit, so the run's id goes before the time.
std::vector<TestRun> runs_in_scope(const Track& track, const std::string& scope) {
  std::vector<TestRun> runs;
  std::ranges::copy_if(track.runs, std::back_inserter(runs),
                       [&](const TestRun& run) { return run.attempt->scope == scope; });
  std::ranges::sort(runs, std::greater(), [](const TestRun& run) {
    return std::tie(run.attempt->run, run.attempt->record);
  });
  return runs;
}

/// The median of the latest `most` passes, or of the failures if there is no pass.
double usual_seconds(const Track& track, std::size_t most) {
  const bool has_a_pass = std::ranges::any_of(track.runs, &TestRun::has_passed);
  std::vector<double> times;
  for (auto run = track.runs.begin(); run != track.runs.end() && times.size() < most; ++run) {
    if (run->has_passed == has_a_pass) {
      times.push_back(run->seconds);
    }
  }
  return median(std::move(times));
}

void judge_runs(const Track& track, const std::string& main, bool has_older, TestHealth& health) {
  const AttemptSummary& latest = *track.runs.front().attempt;
  health.target = latest.devices.empty() ? "" : latest.devices.front().target;
  health.last_run = latest.started;
  health.seconds = usual_seconds(track, k_runs_judged);
  health.state = TestState::passing;
  if (std::ranges::none_of(track.runs, &TestRun::has_failed)) {
    health.runs.assign(std::min(track.runs.size(), k_runs_judged), 'p');
    return;
  }
  health.runs = letters_of(track);
  if (const TestCase* failure = track.last_failure) {
    health.item = failure->item;
    health.plain_name = failure->plain_name;
    health.message = first_line(failure->message);
  }
  health.streak = streak_of(runs_in_scope(track, latest.scope), has_older);
  health.streak_on_main = streak_of(runs_in_scope(track, main), has_older);
  if (health.streak && health.runs.back() == 'f') {
    health.state = TestState::broken;
  } else if (health.flakes() > 0) {
    health.state = TestState::flaky;
  }
}

}  // namespace

std::size_t TestHealth::flakes() const {
  return static_cast<std::size_t>(std::ranges::count(runs, 'k'));
}

std::size_t TestHealth::failures() const {
  return runs.size() - static_cast<std::size_t>(std::ranges::count(runs, 'p'));
}

std::size_t TestHealth::passes_in_a_row() const {
  return runs.size() - (runs.find_last_not_of('p') + 1);
}

bool TestHealth::looks_flaky() const {
  return flakes() > 0 && !runs.ends_with("fff");
}

std::vector<TestHealth> judge_health(const std::vector<AttemptTests>& attempts,
                                     const std::string& main, bool has_older) {
  std::vector<TestHealth> tests;
  if (attempts.empty()) {
    return tests;
  }
  const CellId cell = CellId::parse(attempts.front().attempt->cell).unsharded();
  for (const auto& stage : track_tests(attempts)) {
    stage.second.for_each([&](std::string_view name, const Track& track) {
      TestHealth& health =
          tests.emplace_back(TestHealth{{cell, std::string(stage.first), std::string(name)}, ""});
      health.is_retried_stage = track.is_retried_stage;
      if (!track.runs.empty() && !track.is_skipped_now) {
        judge_runs(track, main, has_older, health);
      }
    });
  }
  std::ranges::sort(tests, {},
                    [](const TestHealth& test) { return std::tie(test.id.stage, test.id.name); });
  return tests;
}

Durations usual_durations(const std::vector<AttemptTests>& attempts) {
  Durations durations;
  for (const auto& stage : track_tests(attempts)) {
    stage.second.for_each([&](std::string_view name, const Track& track) {
      if (!name.empty()) {
        // To a plug-in, 0 means unknown.
        const double milliseconds =
            std::clamp(usual_seconds(track, k_runs_for_a_duration) * 1000, 1.0, 1e9);
        durations[std::string(stage.first)][duration_key(name)] =
            static_cast<std::uint32_t>(std::lround(milliseconds));
      }
    });
  }
  return durations;
}

}  // namespace ci_driver::analysis
