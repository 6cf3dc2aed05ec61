#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/names.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/core/expectations.hpp"
#include "ci_driver/core/opened_paths.hpp"
#include "ci_driver/core/tier.hpp"

namespace ci_driver::results {

/// From best to worst. A cell is `skipped` if it turned out that none of its stages applies.
enum class Status { skipped, passed, failed, fault, cancelled };
inline constexpr Names<Status, 5> k_statuses{{"skipped", "passed", "failed", "fault", "cancelled"}};

/// A test is `reused` if it was not run, because it had passed with the same inputs. It is
/// `quarantined` if it failed, and the matrix's `quarantine` excused that.
enum class Outcome { passed, failed, skipped, flaky, reused, quarantined };
inline constexpr Names<Outcome, 6> k_outcomes{
    {"passed", "failed", "skipped", "flaky", "reused", "quarantined"}};

/// Why a test counts as skipped. One that was `not_reached` fails its stage.
enum class Skip { on_purpose, expected_failure, not_reached };
inline constexpr Names<Skip, 3> k_skips{{"on-purpose", "expected-failure", "not-reached"}};

/// The name given to a test that ended the run before the report recorded its real name.
inline constexpr std::string_view k_unnamed_test = "(unnamed)";

/// One execution of a test. It is `passed`, `failed` or `skipped`.
struct Try {
  Outcome outcome = Outcome::passed;
  double seconds = 0;
  std::string message = {};  ///< Why it failed, if the test's runner said so.

  bool operator==(const Try&) const = default;
};

struct TestCase {
  std::string name;
  Outcome outcome = Outcome::passed;  ///< Of all its tries together.
  double seconds = 0;                 ///< Of its last try.
  std::string message = {};           ///< Why it failed or was skipped.
  std::string log = {};               ///< For an item of `each`: a file beside the result.
  std::string file = {};
  std::size_t line = 0;
  Skip skip = Skip::on_purpose;
  std::string place = {};               ///< Tells apart tests of one name; see `name_apart`.
  std::vector<Try> earlier_tries = {};  ///< Oldest first, without the last try.
  std::string item = {};                ///< The item of `each` whose report has it.
  std::string plain_name = {};          ///< Set only if `name_apart` has added to `name`.
  bool is_narrowed = false;  ///< An item that was to run only chosen tests. It is not stored.
  /// It was not run: it is `reused`, or a skip of an earlier run. `seconds` is what it took then.
  bool is_carried = false;
  /// It ran in a tier that reuses nothing, and a pull request would have left it out. If it failed,
  /// that is a miss.
  bool would_be_reused = false;

  /// The name that its test runner gave it.
  [[nodiscard]] const std::string& own_name() const {
    return plain_name.empty() ? name : plain_name;
  }
};

/// Every try of `test`, oldest first, the last one included. A flaky test always has a failed try,
/// even if its runner told nothing about that try. A carried test has none.
[[nodiscard]] std::vector<Try> tries_of(const TestCase& test);

/// Whether any try of `test` failed, even if a later one passed.
[[nodiscard]] inline bool has_failed(const TestCase& test) {
  return test.outcome == Outcome::failed || test.outcome == Outcome::flaky ||
         test.outcome == Outcome::quarantined;
}

struct TestCounts {
  std::size_t passed = 0;
  std::size_t failed = 0;
  std::size_t skipped = 0;
  std::size_t flaky = 0;
  std::size_t reused = 0;
  std::size_t quarantined = 0;

  void add(const std::vector<TestCase>& cases);
  TestCounts& operator+=(const TestCounts& other);
  [[nodiscard]] std::size_t ran() const { return passed + failed + flaky + quarantined; }
  /// "880 passed, 2 failed"; empty for none.
  [[nodiscard]] std::string describe() const;
};

/// Of the tests, or the cells, that ran although a pull request would have left them out.
struct Misses {
  std::size_t would_reuse = 0;
  std::size_t missed = 0;  ///< Those that failed. A flaky test is no miss: it passed in the end.

  void add(bool is_miss);
  void add(const std::vector<TestCase>& cases);
  Misses& operator+=(const Misses& other);
  bool operator==(const Misses&) const = default;
};

struct Metric {
  std::string name;
  double value = 0;
  std::string unit;
  std::optional<double> min;
  std::optional<double> max;
  bool is_carried = false;  ///< It was measured in an earlier run, for an item that is reused.

  Better better = Better::unknown;
  std::optional<double> max_regression = {};  ///< In percent.
  // These two are set only with `max_regression`.
  Level level = {};
  std::string driver = {};

  /// Whether it is worse than its level by more than `max_regression`, and by more than the noise.
  [[nodiscard]] bool has_regressed() const;
  /// Whether it is worse by more than `max_regression`, and only the noise excuses that.
  [[nodiscard]] bool is_saved_by_noise() const;
  [[nodiscard]] bool is_unjudged() const { return max_regression && !level.is_known(); }
  [[nodiscard]] bool is_within_limits() const;
  /// "size is 9000 bytes, over its limit of 8000"
  [[nodiscard]] std::string describe() const;
};

/// The part of a command's tests that one shard ran. The gate adds up the shares of all shards.
struct Share {
  std::string item = {};  ///< Of `each`.
  std::size_t shards = 0;
  std::size_t min_tests = 0;  ///< Of all shards together.
  Strings ran = {};           ///< A short digest of each test that ran.
  std::size_t skipped = 0;
  /// The fields below are set only if a recipe divided the tests among the shards.
  std::string collection = {};  ///< A digest of all the tests that it found.
  std::size_t collected = 0;
  std::vector<std::size_t> dealt = {};  ///< Positions in the collection.
};

struct StageResult {
  std::string name;
  Status status = Status::skipped;
  std::string reason = {};
  double seconds = 0;
  double started = 0;  ///< Seconds since 1970.
  bool allow_failure = false;
  std::size_t attempts = 0;
  std::string log = {};          ///< A file beside the result.
  std::string gpu_error = {};    ///< "GPU hang" or "GPU memory fault".
  std::string first_error = {};  ///< The first compiler error in its log.
  std::vector<TestCase> cases = {};
  std::vector<Metric> metrics = {};
  Strings coverage = {};           ///< Files beside the result, for `coverage_from_json`.
  std::vector<Share> shares = {};  ///< In a sharded job: one for each command that has `junit`.
  /// The failed attempts of a retried command. They are stored only in the TestCase that stands for
  /// the command, as for an item of `each`.
  std::vector<Try> earlier_tries = {};
  /// What it leaves unmeasured because tests were reused: "coverage", and the names of metrics.
  Strings not_measured = {};
  // These five are not stored.
  Strings last_lines = {};       ///< Of the output of a failed command.
  fs::path traces_file = {};     ///< What its plug-in saw its tests use.
  bool is_narrowed = false;      ///< It was to run only chosen tests.
  bool is_excused_item = false;  ///< A quarantined item of `each` that failed.
  Strings matched = {};          ///< The names and patterns for which its test runner found tests.

  /// `seconds` without the time of the `earlier_tries`.
  [[nodiscard]] double seconds_of_last_try() const;
};

struct Device {
  std::string id;
  std::string target;
  std::string name;
  std::string uuid;
  std::string pci;
  std::string driver;
};

/// "2 × gfx942 (MI300X)", or empty without a GPU. Measurements are compared only if it is the same.
[[nodiscard]] std::string describe_hardware(const std::vector<Device>& devices);

struct Package {
  std::string name;
  std::string version;
  std::string sha256;
};

/// Marks the result of a cell that was not run, because earlier passes stand for all its work.
struct Cutoff {
  std::uint64_t run = 0;     ///< The run whose pass stands for the cell, if a single one does.
  double seconds_saved = 0;  ///< What that work took when it last ran.
};

/// Files that a cell made differently from an earlier pass with the same inputs.
struct Unreproducible {
  std::string file;       ///< The first of them.
  std::size_t count = 0;  ///< How many there are.
};

/// What a cell was seen to use of the repository, besides its declared inputs.
struct Observation {
  OpenedPaths opened = {};
  /// Why it may have used more, as a clause: "no inotify watches are left". Empty if all was seen.
  std::string gap = {};
  /// Whether the checkout had nothing of earlier builds, which may hide their sources. It is looked
  /// into only if the cell has learnt inputs to forget.
  bool is_checkout_clean = false;
  std::size_t shards = 1;  ///< Of its job. They forget together or not at all.
  /// The cell's fingerprint once `opened` has been learnt, under which its pass or its build is
  /// stored. Empty if that is the planned one.
  std::string fingerprint = {};
  /// A digest of `opened` as it was then, for telling whether it has been edited since.
  std::string digest = {};
  /// No fingerprint stands for what it opened, as that changed while it ran. It is not stored.
  bool is_stale = false;
};

/// The result of running one cell.
struct Result {
  std::string cell;
  Status status = Status::passed;
  std::string reason;
  std::optional<std::string> fingerprint;
  /// Set, with the reason, if only part of the cell ran or it ran on the wrong machine. The gate
  /// never accepts a partial result as a pass.
  std::optional<std::string> partial;
  std::size_t attempt = 1;  ///< Of the workflow run.
  double started = 0;       ///< Seconds since 1970.
  double seconds = 0;
  std::string host;
  std::vector<Device> devices;
  std::vector<Package> packages;      ///< Of its virtual environment.
  std::vector<StageResult> supplies;  ///< The restoring of caches, and the installing of wheels.
  std::vector<StageResult> stages;
  StringMap outputs;  ///< What its stages wrote to `GITHUB_OUTPUT`.
  std::string reproduce;
  TestCounts tests;
  std::string outputs_digest = {};  ///< Of the names, modes and bytes of its `outputs`.
  StringMap needs = {};             ///< By cell: the `outputs_digest` of what it was given.
  /// The cells that it followed although they had not passed. It is not stored.
  Strings failed_needs = {};
  Tier tier = Tier::presubmit;
  std::string schedule = {};  ///< The named one that started its run.
  StringMap params = {};      ///< Those of its run that were not at their defaults.
  /// Its second key, which has its needs' outputs in place of their fingerprints. Empty if it has
  /// none.
  std::string key = {};
  std::optional<Cutoff> cutoff = {};
  /// It ran in a tier that reuses nothing, and a pull request would have cut it off. If it failed,
  /// that is a miss.
  bool would_be_cut_off = false;
  std::optional<Unreproducible> unreproducible = {};
  /// Nothing if it ran no command, or outside a repository.
  std::optional<Observation> observation = {};
  std::string runner = {};   ///< `RUNNER_NAME`, or else the host.
  double gpu_wait = 0;       ///< The part of `seconds` in which it waited for its GPUs.
  Durations durations = {};  ///< Of a shard: those by which its job's tests were dealt.

  /// The parts of `cell`, which is all of its id that a stored result has.
  [[nodiscard]] CellId cell_id() const { return CellId::parse(cell); }
  /// Its fingerprint for later plans, which count what it opened.
  [[nodiscard]] std::optional<std::string> later_fingerprint() const {
    return observation && !observation->fingerprint.empty() ? observation->fingerprint
                                                            : fingerprint;
  }
  /// Whether it is a result of these inputs: as its own plan knew them, or as later ones do.
  [[nodiscard]] bool is_of(const std::optional<std::string>& planned) const {
    return fingerprint == planned || later_fingerprint() == planned;
  }
  [[nodiscard]] bool is_fault_before_stages() const {
    return status == Status::fault && stages.empty();
  }
};

/// Makes a StageResult or a Result at least as bad as `status`. It keeps the first reason that was
/// given for its worst status.
void worsen(auto& subject, Status status, std::string_view reason) {
  if (status > subject.status) {
    subject.status = status;
    subject.reason = reason;
  }
}

inline constexpr std::string_view k_result_file = "result.json";
/// The folder beside the result file in which stages put the files that they want to keep.
inline constexpr std::string_view k_artifacts_folder = "artifacts";

[[nodiscard]] nlohmann::ordered_json to_json(const TestCounts& tests);
[[nodiscard]] std::string to_json(const Result& result);
/// Parses a result file. If it is damaged, throws a UserError that names `what`.
[[nodiscard]] Result result_from_json(std::string_view bytes, std::string_view what);

/// A result, and the folder that has its logs and outputs.
struct ResultFolder {
  Result result;
  fs::path folder;

  /// The path of a file that the result names. Returns nothing if the file is missing or lies
  /// outside `folder`, because a result may come from an untrusted run.
  [[nodiscard]] std::optional<fs::path> file(const std::string& name) const;
};

/// The newest result of each cell anywhere below `folder`. Files that cannot be read go to
/// `damaged`.
[[nodiscard]] std::vector<ResultFolder> load_results(const fs::path& folder, Strings& damaged);

}  // namespace ci_driver::results
