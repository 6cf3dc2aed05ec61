#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/results/junit.hpp"

namespace ci_driver::results {

/// The tests that a runner found, and those of them that it was to run here.
struct Deal {
  Strings collected;  ///< Ids that are the same in every shard, sorted.
  StringMap dealt;    ///< By id, the test's name in a report.
};

/// What a test runner told as it went. A JUnit report is written only at the end, and says nothing
/// of tests that were not reached, or of most retries.
struct Journal {
  std::optional<Deal> deal;
  std::map<std::string, TestCase, std::less<>> finished;  ///< By name.
  std::set<std::string, std::less<>> running;             ///< When the runner ended.
  bool ended_early = false;                               ///< By the runner's own word.
};

/// The journal that the recipes' plug-ins write; see templates/plugins/ci_driver_journal.py.
[[nodiscard]] Journal read_journal(std::string_view bytes, const Censor& censor);

/// What the output of pytest, CTest, lit and GoogleTest tells, from byte `start` of a log on: the
/// tests that passed on a retry, and those that were running at its end.
[[nodiscard]] Journal journal_from_log(const fs::path& log, std::size_t start,
                                       const Censor& censor);

/// Makes flaky the `cases` that the journal saw pass only on a retry.
void mark_retried(const Journal& journal, std::vector<TestCase>& cases);

/// Adds what was running as failed, and what was dealt but never started as not reached. `ending`
/// says how the runner ended: "exit code 1".
void add_unfinished(const Journal& journal, std::string_view ending, std::vector<TestCase>& cases);

}  // namespace ci_driver::results
