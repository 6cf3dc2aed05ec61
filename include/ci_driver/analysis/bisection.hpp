#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ci_driver/results/test_id.hpp"

// The decisions of `bisect`: what a result says of a commit, and which commit to try next.
namespace ci_driver::analysis {

enum class Verdict { unknown, good, bad, untestable };
inline constexpr Names<Verdict, 4> k_verdicts{{"unknown", "good", "bad", "untestable"}};

/// How a cell fails at the bad commit. It tells that failure from an earlier commit's broken build.
class Symptom {
public:
  /// `tests` are the patterns of `--test`.
  explicit Symptom(Strings tests) : m_patterns(std::move(tests)) {}

  /// Takes in a result of the bad commit. Returns whether it has the failure that is sought.
  bool learn(const results::Result& result);
  /// What a result of any commit says. It is never `unknown`.
  [[nodiscard]] Verdict judge(const results::Result& result) const;

  /// Whether this test, or this stage if it has no name, is what fails. Before any failure is
  /// known, all that is selected may be.
  [[nodiscard]] bool involves(const results::TestId& test) const;

private:
  [[nodiscard]] bool is_named(const results::TestCase& test) const;
  [[nodiscard]] bool is_failure(const results::TestCase& test) const;
  [[nodiscard]] Verdict judge_cell(const results::Result& result) const;
  [[nodiscard]] Verdict judge_tests(const results::Result& result) const;

  Strings m_patterns;
  std::set<results::TestId> m_stages;  ///< The first that failed in each cell. They have no name.
  std::set<results::TestId> m_all_stages;  ///< Of those cells.
  std::set<results::TestId> m_tests;
};

/// The tries of one set of inputs.
struct Tally {
  std::size_t good = 0;
  std::size_t bad = 0;
  std::size_t untestable = 0;

  void add(Verdict verdict);
};

/// How many tries settle a commit.
struct Repeats {
  std::size_t count = 1;
  /// The failure comes and goes at the bad commit too. Then one failure makes a commit bad, and it
  /// takes `count` passes to make it good. Otherwise it is the other way round.
  bool is_intermittent = false;

  [[nodiscard]] Verdict settle(const Tally& tally) const;
};

/// How often to try, so that an outcome with this `chance` is unlikely to come every time.
[[nodiscard]] std::size_t tries_to_rule_out(double chance);

/// Where a search stands among sets of inputs, oldest first. The first is taken to be good until it
/// is tried, and the last is bad.
struct Bracket {
  std::size_t good = 0;
  std::size_t bad = 0;
  std::optional<std::size_t> next = {};  ///< Nothing once all between them are untestable.
};

[[nodiscard]] Bracket narrow_down(const std::vector<Verdict>& verdicts);

}  // namespace ci_driver::analysis
