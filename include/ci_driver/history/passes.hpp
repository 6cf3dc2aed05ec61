#pragma once

#include <variant>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/core/cached_pass.hpp"
#include "ci_driver/core/no_pass.hpp"
#include "ci_driver/history/attempt_guard.hpp"
#include "ci_driver/history/record_store.hpp"
#include "ci_driver/history/test_ledgers.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::history {

/// Names the cell whose pass is wanted.
struct PassKey {
  std::string cell;
  std::string fingerprint;  ///< Or its second key, which has records of the same kinds.
};

struct PassQuery {
  PassKey key;
  std::string outputs_artifact = {};  ///< The name under which the workflow uploads its outputs.
  /// For a shard: what all the job's shards have in common, and how many there are.
  std::string sharded_job = {};
  std::size_t shards = 1;
  /// Then a later failure of any of its tests voids the pass; and its job's shards stand together
  /// or not at all, as the tests are dealt anew whenever one runs.
  bool reuses_tests = false;
  Strings quarantined = {};  ///< The patterns that must still cover what a pass has excused.
};

using PassAnswer = std::variant<CachedPass, NoPass>;

/// The one way to find, fetch and record passes. docs/reuse.md gives its rules. Threads may share
/// it.
class Passes {
public:
  /// `inherited` are the caller's variables that could change a result. A local pass stands only
  /// under the same ones.
  /// `project` is as for `TestLedgers`.
  Passes(RecordStores stores, StringMap inherited, std::string project = {})
      : m_stores(std::move(stores)),
        m_inherited(std::move(inherited)),
        m_project(std::move(project)) {}

  [[nodiscard]] const StringMap& inherited() const { return m_inherited; }
  /// A digest of those variables. Empty in Actions, where they do not count.
  [[nodiscard]] std::string environment() const;
  [[nodiscard]] TestLedgers ledgers(Duration max_age) const {
    return {m_stores, m_project, max_age};
  }

  /// For each query, the pass that stands at the time `now`, or why none does.
  [[nodiscard]] std::vector<PassAnswer> find(const std::vector<PassQuery>& queries,
                                             Duration max_age, double now) const;
  /// Whether the store has a failure from after `time`, with no pass after it.
  [[nodiscard]] bool has_failed_since(const std::string& fingerprint, double time) const;
  /// Whether a run of this fingerprint may have failed since a pass of another at `time`.
  [[nodiscard]] bool is_in_doubt(const std::string& fingerprint, double time) const;

  // These two replace `folder`. They give nothing if the record has gone or is damaged.
  /// Fetches a pass's result, with its coverage files.
  [[nodiscard]] std::optional<results::ResultFolder> fetch_result(const PassKey& key,
                                                                  const CachedPass& pass,
                                                                  const fs::path& folder) const;
  /// Fetches a pass's packed outputs, with the result of the attempt that made them.
  [[nodiscard]] std::optional<results::ResultFolder> fetch_outputs(const PassKey& key,
                                                                   const CachedPass& pass,
                                                                   const fs::path& folder) const;

  /// Call it before a cell's stages start. Records are put together in `scratch`, which should be
  /// on the same disk as the results. Throws an InfraError if an earlier pass cannot be hidden.
  [[nodiscard]] AttemptGuard begin(std::string fingerprint, fs::path scratch) const;

private:
  [[nodiscard]] PassAnswer complete(const PassQuery& query, const Record& pass) const;
  [[nodiscard]] bool has_stored_outputs(const std::string& fingerprint, const Record& pass) const;

  RecordStores m_stores;
  StringMap m_inherited;
  std::string m_project;
};

}  // namespace ci_driver::history
