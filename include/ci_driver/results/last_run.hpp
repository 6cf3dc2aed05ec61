#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/results/result.hpp"

namespace ci_driver::results {

/// A test that a run has reported, or an item of an `each`.
struct KnownTest {
  std::string name;      ///< As reports show it.
  std::string own_name;  ///< As its test runner knows it, which namesakes share.
  std::string item;      ///< The item of `each` that ran it, or that it is.
  bool is_item = false;
  bool has_failed = false;  ///< For an item: it failed, and none of its tests was to blame.
};

struct KnownStage {
  std::string id;  ///< From `stage_ids`.
  std::vector<KnownTest> tests = {};
  bool is_complete = false;      ///< It has run whole, so `tests` are all that it had then.
  bool failed_as_whole = false;  ///< It failed, and no test was to blame.

  /// The tests and items to run again.
  [[nodiscard]] std::vector<const KnownTest*> failed_tests() const;
};

/// A cell's tests, each with how it last ended. A run of chosen tests updates only those, so the
/// other failures are remembered.
struct LastRun {
  Tier tier = Tier::presubmit;
  // These two are of the run that its failures are from.
  std::string schedule = {};
  StringMap params = {};
  bool was_aborted = false;  ///< It failed outside its stages, as in installing its wheels.
  std::vector<KnownStage> stages = {};

  /// Takes in a newer result. With `is_whole`, it replaces all that had failed before.
  void add(const Result& result, bool is_whole);
  /// Drops the tests of a stage that have one of these own names, since they no longer exist.
  void forget(const std::string& stage, const std::set<std::string_view>& names);

  [[nodiscard]] const KnownStage* find(std::string_view stage) const;
  [[nodiscard]] bool has_failures() const;
};

/// What this one result shows.
[[nodiscard]] LastRun last_run_of(const Result& result);

/// The stored form. It is not JSON, which takes too long to parse for a rerun among 50,000 tests.
[[nodiscard]] std::string encode(const LastRun& last_run);
/// Throws a UserError that names `what`.
[[nodiscard]] LastRun decode_last_run(std::string_view bytes, std::string_view what);

}  // namespace ci_driver::results
