#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/analysis/records.hpp"
#include "scope_folder.hpp"
#include "sqlite.hpp"

namespace ci_driver::history {

/// What the index knows of one record. Its texts are valid during the visit.
struct IndexRow {
  std::string_view record;
  bool is_pass;
  std::string_view fingerprint;
  std::string_view encoded_parts;

  [[nodiscard]] std::vector<FingerprintPart> parts() const;
};

/// What the records of a query have in common.
enum class Match { anything, cell, cell_and_fingerprint, cell_and_commit };

/// An SQLite index of the records in one ScopeFolder. It has nothing that the records lack, so it
/// can be deleted at any time. Its functions throw `sqlite::Error` if the database is corrupt.
///
/// The caller must hold the lock on `lock_file` while an index in the folder is open.
class AttemptIndex {
public:
  enum class Place { folder, memory };
  using Visitor = std::function<bool(const IndexRow&)>;

  [[nodiscard]] static fs::path lock_file(const ScopeFolder& folder);
  static void discard(const ScopeFolder& folder);

  AttemptIndex(const ScopeFolder& folder, Place place);

  /// Brings the days whose folders have changed up to date, newest first. With a `budget`, it
  /// starts on no further day once it has read that many records.
  void update(std::optional<std::size_t> budget, bool shows_progress);

  /// Visits the matching records whose names sort after `since`, newest first, until `visit` is
  /// false. `value` is the fingerprint or the commit.
  void for_each(Match match, std::string_view cell, std::string_view value, std::string_view since,
                const Visitor& visit);

  /// The cell's latest `count` attempts whose names sort after `since`, newest first.
  [[nodiscard]] analysis::Summaries summaries(const std::string& cell, std::string_view since,
                                              std::size_t count, bool with_readings);

  [[nodiscard]] Strings cells();
  /// The records that could not be read when they were indexed.
  [[nodiscard]] Strings unreadable(const std::string& since);

private:
  /// How a day's folder differs from the index.
  struct DayChange {
    std::string day;
    std::int64_t stamp = 0;
    Strings added = {};
    Strings removed = {};
  };

  [[nodiscard]] std::map<std::string, std::int64_t> indexed_stamps();
  [[nodiscard]] std::vector<DayChange> find_changes(std::optional<std::size_t> budget);
  [[nodiscard]] DayChange compare_day(const std::string& day, std::int64_t stamp);
  void apply(const DayChange& change);
  void add_missing_summaries(std::string_view cell, std::string_view since, std::int64_t count);

  const ScopeFolder& m_folder;
  sqlite::Database m_database;
  std::map<Match, sqlite::Statement> m_queries;  ///< Kept, as `plan` asks for every cell.
};

}  // namespace ci_driver::history
