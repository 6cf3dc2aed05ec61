#include "ci_driver/analysis/bisection.hpp"

#include <algorithm>
#include <cmath>

#include "ci_driver/results/test_pattern.hpp"

namespace ci_driver::analysis {
namespace {

using results::Outcome;
using results::Result;
using results::StageResult;
using results::Status;
using results::TestCase;

/// The position of the stage that failed the cell, or the number of stages.
std::size_t failed_stage(const Result& result) {
  const auto found = std::ranges::find_if(result.stages, [](const StageResult& stage) {
    return stage.status == Status::failed && !stage.allow_failure;
  });
  return static_cast<std::size_t>(found - result.stages.begin());
}

void for_each_test(const Result& result, const auto& visit) {
  const CellId cell = result.cell_id().unsharded();
  const Strings ids = results::stage_ids(result.stages);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    for (const TestCase& test : result.stages[i].cases) {
      visit(results::TestId{cell, ids[i], test.name}, test);
    }
  }
}

}  // namespace

bool Symptom::is_named(const TestCase& test) const {
  return std::ranges::any_of(m_patterns, [&](const std::string& pattern) {
    const std::string reported = results::as_reported(pattern);
    return results::matches_test(reported, test.name) ||
           results::matches_test(reported, test.own_name()) ||
           results::matches_test(reported + "[*]", test.own_name());
  });
}

/// A quarantined failure is sought only by name.
bool Symptom::is_failure(const TestCase& test) const {
  return test.outcome == Outcome::failed ||
         (test.outcome == Outcome::quarantined && !m_patterns.empty());
}

bool Symptom::learn(const Result& result) {
  bool has_named_test = false;
  for_each_test(result, [&](const results::TestId& /*id*/, const TestCase& test) {
    has_named_test |= is_named(test);
  });
  // A pattern may be in a tool's own spelling. The tool has then run only what it chose.
  const bool counts_all = m_patterns.empty() || (!has_named_test && result.partial);
  bool has_failed_test = false;
  std::vector<results::TestId> explained_items;
  for_each_test(result, [&](results::TestId id, const TestCase& test) {
    if (is_failure(test) && (counts_all || is_named(test))) {
      if (!test.item.empty() && test.item != test.name) {
        explained_items.push_back({id.cell, id.stage, test.item});
      }
      m_tests.insert(std::move(id));
      has_failed_test = true;
    }
  });
  // An item fails with any of its tests, and so says less than they do.
  for (const results::TestId& item : explained_items) {
    m_tests.erase(item);
  }
  const std::size_t stage = failed_stage(result);
  if (!m_patterns.empty() || stage == result.stages.size()) {
    return !m_patterns.empty() && has_failed_test;
  }
  const CellId cell = result.cell_id().unsharded();
  const Strings ids = results::stage_ids(result.stages);
  for (const std::string& id : ids) {
    m_all_stages.insert({cell, id, ""});
  }
  m_stages.insert({cell, ids[stage], ""});
  return true;
}

bool Symptom::involves(const results::TestId& test) const {
  if (m_tests.empty() && m_stages.empty()) {
    return m_patterns.empty() || is_named({test.name});
  }
  return m_tests.contains(test) || m_stages.contains(test);
}

Verdict Symptom::judge(const Result& result) const {
  return m_patterns.empty() ? judge_cell(result) : judge_tests(result);
}

Verdict Symptom::judge_cell(const Result& result) const {
  if (result.status != Status::failed) {
    return Verdict::good;
  }
  const std::size_t position = failed_stage(result);
  if (position == result.stages.size()) {
    return Verdict::untestable;  // Its needs or its wheels failed.
  }
  const CellId cell = result.cell_id().unsharded();
  const Strings ids = results::stage_ids(result.stages);
  const auto is_sought = [&](const std::string& stage) {
    return m_stages.contains({cell, stage, ""});
  };
  const auto failed = ids.begin() + static_cast<std::ptrdiff_t>(position);
  if (!is_sought(*failed)) {
    if (std::any_of(ids.begin(), failed, is_sought)) {
      return Verdict::good;
    }
    const bool has_been_renamed =
        std::none_of(failed, ids.end(), is_sought) && !m_all_stages.contains({cell, *failed, ""});
    return has_been_renamed ? Verdict::bad : Verdict::untestable;
  }
  const bool had_failed_tests = std::ranges::any_of(m_tests, [&](const results::TestId& test) {
    return test.cell == cell && test.stage == *failed;
  });
  if (!had_failed_tests) {
    return Verdict::bad;
  }
  // Other tests may fail here for reasons of their own.
  return judge_tests(result);
}

Verdict Symptom::judge_tests(const Result& result) const {
  bool has_failed = false;
  bool has_passed = false;
  bool is_unreached = false;
  for_each_test(result, [&](const results::TestId& id, const TestCase& test) {
    if (is_named(test) || m_tests.contains(id)) {
      has_failed |= is_failure(test);
      has_passed |= test.outcome == Outcome::passed || test.outcome == Outcome::flaky ||
                    test.outcome == Outcome::quarantined;
      is_unreached |= test.skip == results::Skip::not_reached;
    }
  });
  if (has_failed) {
    return Verdict::bad;
  }
  // If nothing failed and the tests are not there, they are newer than this commit.
  return (has_passed && !is_unreached) || result.status != Status::failed ? Verdict::good
                                                                          : Verdict::untestable;
}

void Tally::add(Verdict verdict) {
  good += verdict == Verdict::good ? 1U : 0U;
  bad += verdict == Verdict::bad ? 1U : 0U;
  untestable += verdict == Verdict::untestable ? 1U : 0U;
}

Verdict Repeats::settle(const Tally& tally) const {
  if (tally.bad > 0 && (is_intermittent || (tally.good == 0 && tally.bad >= count))) {
    return Verdict::bad;
  }
  if (tally.good >= (is_intermittent ? count : 1)) {
    return Verdict::good;
  }
  const bool has_ever_run = tally.good + tally.bad > 0;
  return tally.untestable >= (has_ever_run ? count : 1) ? Verdict::untestable : Verdict::unknown;
}

std::size_t tries_to_rule_out(double chance) {
  constexpr double unlikely = 0.005;
  constexpr double least = 3;
  constexpr double most = 30;
  const double tries = std::log(unlikely) / std::log(std::clamp(chance, 0.01, 0.99));
  return static_cast<std::size_t>(std::clamp(std::ceil(tries), least, most));
}

Bracket narrow_down(const std::vector<Verdict>& verdicts) {
  Bracket bracket{0, verdicts.size() - 1};
  for (std::size_t i = 1; i + 1 < verdicts.size(); ++i) {
    bracket.good = verdicts[i] == Verdict::good ? i : bracket.good;
  }
  std::vector<std::size_t> open;
  for (std::size_t i = bracket.good + 1; i < bracket.bad; ++i) {
    if (verdicts[i] == Verdict::bad) {
      bracket.bad = i;
    } else if (verdicts[i] == Verdict::unknown) {
      open.push_back(i);
    }
  }
  if (!open.empty()) {
    bracket.next = open[open.size() / 2];
  } else if (verdicts[bracket.good] == Verdict::unknown) {
    bracket.next = bracket.good;
  }
  return bracket;
}

}  // namespace ci_driver::analysis
