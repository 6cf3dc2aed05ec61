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

/// The tests that a test runner collected, and those of them that were assigned to this shard.
struct Deal {
  Strings collected;      ///< Ids that are the same in every shard, sorted.
  StringMap dealt;        ///< By id, the test's name in a report.
  StringMap reused = {};  ///< The same for those of its tests that were left out as reused.
};

/// What a test runner reported while it ran. It adds to the JUnit report, which is written only at
/// the end and omits unreached tests and most retries.
struct Journal {
  std::optional<Deal> deal;
  std::map<std::string, TestCase, std::less<>> finished;  ///< By name.
  std::set<std::string, std::less<>> running;             ///< Still running when the runner ended.
  bool ended_early = false;       ///< The runner said that it stopped early.
  bool failed_otherwise = false;  ///< The runner counted a failure that is no test's.
  Strings matched = {};           ///< The chosen names and patterns for which it found tests.
};

/// Reads the journal that the recipes' plug-ins write; see templates/plugins/ci_driver_journal.py.
[[nodiscard]] Journal read_journal(std::string_view bytes, const Censor& censor);

/// Builds a journal from the output of pytest, CTest, lit or GoogleTest, starting at byte `start`
/// of the log. It has the tests that passed on a retry, and those still running at the end.
[[nodiscard]] Journal journal_from_log(const fs::path& log, std::size_t start,
                                       const Censor& censor);

/// Marks as flaky those `cases` that, according to the journal, passed only on a retry.
void mark_retried(const Journal& journal, std::vector<TestCase>& cases);

/// Adds the tests that were still running as failed, and the assigned tests that never started as
/// not reached. `ending` says how the runner ended: "exit code 1".
void add_unfinished(const Journal& journal, std::string_view ending, std::vector<TestCase>& cases);

}  // namespace ci_driver::results
