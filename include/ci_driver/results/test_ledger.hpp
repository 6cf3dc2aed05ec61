#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::results {

/// Named digests that a test's outcome rests on. Copies share their entries, as many tests have the
/// same ones.
class TestInputs {
public:
  explicit TestInputs(StringMap entries = {});

  [[nodiscard]] const StringMap& entries() const { return m_shared->entries; }
  [[nodiscard]] const std::string& digest() const { return m_shared->digest; }
  bool operator==(const TestInputs& other) const { return digest() == other.digest(); }

private:
  struct Shared {
    StringMap entries;
    std::string digest;
  };

  std::shared_ptr<const Shared> m_shared;
};

/// One run of a test that a later run may reuse.
struct TestPass {
  /// A test is `absent` if a keys file lists it, and its test runner did not collect it.
  enum class Kind { passed, skipped, expected_failure, absent };

  std::vector<TestInputs> declared = {};  ///< What the matrix and the keys file say that it reads.
  std::vector<TestInputs> traced = {};    ///< What it was seen to use.
  Kind kind = Kind::passed;
  std::string message = {};  ///< Why it was skipped.
  double seconds = 0;
  std::vector<Metric> metrics = {};  ///< Of an item of `each`.
  double time = 0;                   ///< Seconds since 1970.
  Tier tier = Tier::presubmit;
  /// The stage's `select`, if the outcome may be due to it.
  std::optional<std::string> select = {};
  std::string devices = {};      ///< The targets and drivers of its GPUs.
  std::string environment = {};  ///< For a local run: a digest of the inherited variables.
  std::size_t failures = 0;      ///< How many failures of the test its run knew of.
};

/// A test's passes, and the failure that voids those before it.
struct TestRecord {
  std::vector<TestPass> passes = {};
  std::size_t failures = 0;
  double failed = 0;  ///< When it last did.

  /// Goes by the count as well as the time, so that one wrong clock cannot hide a failure.
  [[nodiscard]] bool voids(const TestPass& pass) const {
    return pass.failures < failures || pass.time <= failed;
  }
  [[nodiscard]] bool has_no_pass() const {
    return std::ranges::all_of(passes, [&](const TestPass& pass) { return voids(pass); });
  }
};

/// The tests that a stage had when one shard last ran it.
struct Roster {
  double time = 0;
  bool is_complete = false;  ///< Each of its tests was seen to pass, to fail or to be skipped.
  std::string select = {};
  Strings listed = {};  ///< Those that its keys file or `each` foretold.
  Strings unlisted = {};
  std::string test_modules = {};   ///< A digest of what decides which tests its traced files have.
  std::string all_inputs = {};     ///< A digest of everything that the cell read.
  std::string unnamed_paths = {};  ///< A digest of the covered paths that no test named.
};

struct StageRecord {
  std::map<std::string, TestRecord, std::less<>> tests = {};
  std::map<std::size_t, Roster> rosters = {};  ///< By shard.
};

/// What is known of the tests of a cell that has `reuse-tests`. Ledgers may be merged in any order.
struct TestLedger {
  std::map<std::string, StageRecord, std::less<>> stages = {};  ///< By id.
  double void_until = 0;  ///< No pass up to this time stands, as a failure may have been lost.
  std::vector<std::uint64_t> includes = {};  ///< The artifacts whose ledgers are merged into it.
  std::vector<std::uint64_t> runs = {};      ///< The last workflow runs that added to it.

  /// An empty record for a stage or test that it does not have.
  [[nodiscard]] const StageRecord& stage(std::string_view id) const;
  [[nodiscard]] const TestRecord& test(std::string_view stage_id, std::string_view name) const;
  /// When a test last failed, or may have.
  [[nodiscard]] double last_failure() const;

  void merge(TestLedger other);
  /// Voids every pass that it has, and every other up to `time`.
  void void_all(double time);
  /// Drops what is void or older than `since`, and all but the newest few passes of each test.
  void prune(double since);
};

/// The file that holds a ledger, in its record and beside a result.
inline constexpr std::string_view k_ledger_file = "ledger.jsonl";

[[nodiscard]] std::string to_json_lines(const TestLedger& ledger);
/// Throws a UserError if it is damaged.
[[nodiscard]] TestLedger ledger_from_json_lines(std::string_view bytes);

}  // namespace ci_driver::results
