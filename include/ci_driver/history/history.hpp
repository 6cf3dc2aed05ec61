#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/analysis/records.hpp"
#include "ci_driver/history/attempt.hpp"
#include "ci_driver/history/sources.hpp"

namespace ci_driver::history {

class IndexedScope;

/// A record that the index has found, and that `History::read` can read.
struct RecordRef {
  std::string scope;
  std::string name;
  /// It has its parts only in a list of passes, so that comparing them need not read the records.
  Fingerprint fingerprint = {};
};

/// Which attempts to summarise.
struct SummaryQuery {
  Strings cells;
  std::size_t count = SIZE_MAX;  ///< Of each cell, in each scope.
  bool with_readings = false;
  std::optional<std::string> scope = {};  ///< By default, all that the reader trusts.
};

/// Answers questions about past attempts, from the scopes that the reader trusts and as far back as
/// `keep-history`. Call one of the updates first. Every list is newest first.
///
/// A record that is damaged, or from a later version, is left out with a warning. So is a remote
/// that cannot be asked. An error of this machine's disk is thrown as an InfraError.
///
/// It locks the indexes against other processes, so it should not live long.
class History {
public:
  explicit History(Sources sources);
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  ~History();

  /// False if `update_recent` is sure to find nothing. It makes no request.
  [[nodiscard]] bool may_have_records() const;
  /// Pulls all new records from the remote and the artifacts, and brings the index up to date.
  void update();
  /// A bounded `update`, which looks only for the latest passes of `cells`. It is for `plan`, which
  /// must stay quick on a runner that starts with nothing.
  void update_recent(const Strings& cells);
  /// Pulls the latest `count` records that each of `cells` has in `scope`, with no gap among them,
  /// as far as a bounded time and number of requests allow. Call `index_all` afterwards.
  void pull_latest(const Strings& cells, std::size_t count, const std::string& scope);
  /// An update from all the records that are on this machine. It makes no request.
  void index_all();
  /// A bounded update from the records that are on this machine. It makes no request.
  void update_offline();
  /// Whether the last update found no record at all.
  [[nodiscard]] bool is_empty() const;

  /// The cells that have records, sorted.
  [[nodiscard]] Strings cells();
  /// The `count` latest records of `cells`, or of all cells without them.
  [[nodiscard]] std::vector<RecordRef> latest(const std::optional<Strings>& cells,
                                              std::size_t count);
  /// For each scope, the latest pass of each of the cell's last `count` fingerprints that passed.
  [[nodiscard]] std::vector<RecordRef> latest_passes(const std::string& cell, std::size_t count);
  /// Likewise, of the fingerprints that passed at `commits`, which are tried in their order.
  [[nodiscard]] std::vector<RecordRef> passes_at(const std::string& cell, const Strings& commits,
                                                 std::size_t count);
  /// For each scope, the cell's latest `count` attempts with this fingerprint.
  [[nodiscard]] std::vector<RecordRef> with_fingerprint(const std::string& cell,
                                                        const std::string& fingerprint,
                                                        std::size_t count);
  /// The attempts whose ids start with `id`.
  [[nodiscard]] std::vector<RecordRef> with_id(const std::string& id);
  [[nodiscard]] analysis::Summaries summaries(const SummaryQuery& query);
  [[nodiscard]] analysis::RunRecords runs(std::size_t count = SIZE_MAX);
  /// Closes the indexes and gives up their locks. Records can still be read.
  void close_indexes();

  /// Reads a record. If it cannot, it warns and returns nothing.
  [[nodiscard]] std::optional<Attempt> read(const RecordRef& record) const;
  /// The attempt's stages, tests, metrics and packages. Throws an InfraError.
  [[nodiscard]] results::Result read_result(const Attempt& attempt) const;
  /// The tests of each attempt whose record can be read. The result points to the summaries.
  [[nodiscard]] std::vector<analysis::AttemptTests> read_tests(
      const std::vector<const analysis::AttemptSummary*>& attempts) const;
  /// One of the blobs that were appended with the attempt. Throws an InfraError.
  [[nodiscard]] std::string read_blob(const RecordRef& record, const std::string& name) const;

private:
  [[nodiscard]] const IndexedScope& scope_named(const std::string& scope) const;

  Sources m_sources;
  std::string m_oldest_name;  ///< Records that sort before it have expired.
  std::vector<std::unique_ptr<IndexedScope>> m_scopes;
};

}  // namespace ci_driver::history
