#include "attempt_index.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/base/progress.hpp"
#include "layout.hpp"
#include "record_format.hpp"
#include "run_record.hpp"
#include "summary_row.hpp"

namespace ci_driver::history {
namespace {

/// A version with another schema, or that can read more records, must use another name.
constexpr std::string_view k_index_file = "index-2.sqlite";
constexpr std::string_view k_earlier_index_file = "index-1.sqlite";

// The caller's lock keeps other processes out, and an index that a power cut ruins is rebuilt.
// The cache, of up to 64 MiB, keeps a rebuild from writing a page again for each of its rows.
constexpr const char* k_index_settings =
    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
    "PRAGMA cache_size = -65536";

// An unreadable record has an empty `cell`. A summary takes reading the whole record, so it is made
// only once it is asked for; if that fails, its `facts` are empty.
constexpr const char* k_index_schema = R"(
  BEGIN;
  CREATE TABLE days (day TEXT PRIMARY KEY, stamp INTEGER) WITHOUT ROWID;
  CREATE TABLE attempts (
    cell TEXT, record TEXT, is_pass INTEGER, fingerprint TEXT, commit_id TEXT, parts TEXT,
    PRIMARY KEY (cell, record)) WITHOUT ROWID;
  CREATE UNIQUE INDEX attempts_by_time ON attempts (record);
  CREATE INDEX attempts_by_fingerprint ON attempts (fingerprint);
  CREATE INDEX attempts_by_commit ON attempts (commit_id);
  CREATE TABLE summaries (cell TEXT, record TEXT, facts BLOB, readings BLOB, UNIQUE (cell, record));
  PRAGMA user_version = 1;
  COMMIT)";

/// The stamp of a day that must be compared again whatever its folder's time says.
constexpr std::int64_t k_unsettled = 0;
constexpr std::int64_t k_day_has_gone = -1;

/// A folder's change time moves whenever a record comes or goes. But file systems count
/// time in steps, so a time from the last moments may be the next change's too.
std::int64_t stamp_of_day(const fs::path& folder) {
  constexpr double longest_step = 2;
  const timespec changed = status_of(folder).st_ctim;
  const bool is_settled =
      static_cast<double>(changed.tv_sec) + 1 + longest_step < seconds_since_1970();
  return is_settled ? nanoseconds(changed) : k_unsettled;
}

/// A record that cannot be read gives an empty Attempt.
std::vector<Attempt> read_attempts(const ScopeFolder& folder, const Strings& names) {
  constexpr std::size_t records_for_a_thread = 100;
  std::vector<Attempt> attempts(names.size());
  const std::size_t threads = std::min(usable_cpus(), 1 + (names.size() / records_for_a_thread));
  in_parallel(names.size(), threads, [&](std::size_t i) {
    try {
      attempts[i] = is_run_record(names[i]) ? Attempt{.cell = std::string(k_run_cell)}
                                            : folder.read_attempt(names[i]);
    } catch (const InfraError& error) {
      log::debug("{}: {}", names[i], error.what());
    }
  });
  return attempts;
}

/// A pass's parts, each as its kind, name and digest with a space after each. Only passes are
/// compared, so other attempts get none.
std::string encode_parts(const Attempt& attempt) {
  std::string text;
  for (const auto& [kind, name, digest] : attempt.fingerprint.parts) {
    text += fmt::format("{} {} {} ", k_part_kinds(kind), name, digest);
  }
  return attempt.is_pass ? text : "";
}

std::string select_matching(Match match) {
  // Each secondary index ends in the primary key, so all of these come out in order.
  constexpr std::array conditions{
      "INDEXED BY attempts_by_time WHERE cell NOT IN ('', '(run)')", "WHERE cell = ?1",
      "INDEXED BY attempts_by_fingerprint WHERE cell = ?1 AND fingerprint = ?2",
      "INDEXED BY attempts_by_commit WHERE cell = ?1 AND commit_id = ?2"};
  return fmt::format(
      "SELECT record, is_pass, fingerprint, parts FROM attempts {}"
      " AND record > ?3 ORDER BY record DESC",
      conditions.at(static_cast<std::size_t>(match)));
}

}  // namespace

std::vector<FingerprintPart> IndexRow::parts() const {
  std::vector<FingerprintPart> parts;
  const std::vector<std::string_view> fields = split(encoded_parts, ' ');
  for (std::size_t i = 0; i + 2 < fields.size(); i += 3) {
    if (const auto kind = k_part_kinds.parse(fields[i])) {
      parts.push_back({*kind, std::string(fields[i + 1]), std::string(fields[i + 2])});
    }
  }
  return parts;
}

fs::path AttemptIndex::lock_file(const ScopeFolder& folder) {
  return folder.path() / "index.lock";
}

void AttemptIndex::discard(const ScopeFolder& folder) {
  remove_tree((folder.path() / k_index_file) += "-journal");
  remove_tree(folder.path() / k_index_file);
}

AttemptIndex::AttemptIndex(const ScopeFolder& folder, Place place)
    : m_folder(folder),
      m_database(place == Place::memory ? fs::path(":memory:") : folder.path() / k_index_file) {
  m_database.execute(k_index_settings);
  const auto is_new = [&] {
    sqlite::Statement version = m_database.prepare("PRAGMA user_version");
    return version.next() && version.number(0) == 0;
  };
  if (is_new()) {
    m_database.execute(k_index_schema);
    std::ignore = try_remove_tree(folder.path() / k_earlier_index_file);
  }
}

void AttemptIndex::update(std::optional<std::size_t> budget, bool shows_progress) {
  const std::vector<DayChange> changes = find_changes(budget);
  std::size_t total = 0;
  for (const DayChange& change : changes) {
    total += change.added.size();
  }
  ProgressBar progress("attempts indexed", shows_progress && total > 0);
  std::size_t done = 0;
  m_database.execute("BEGIN");
  for (const DayChange& change : changes) {
    throw_if_interrupted();
    progress.show(done, total);
    apply(change);
    done += change.added.size();
  }
  m_database.execute("COMMIT");
  progress.show(done, total);
  progress.clear();
}

std::map<std::string, std::int64_t> AttemptIndex::indexed_stamps() {
  std::map<std::string, std::int64_t> stamps;
  for (auto rows = m_database.prepare("SELECT day, stamp FROM days"); rows.next();) {
    stamps.emplace(rows.text(0), rows.number(1));
  }
  return stamps;
}

std::vector<AttemptIndex::DayChange> AttemptIndex::find_changes(std::optional<std::size_t> budget) {
  const std::map<std::string, std::int64_t> indexed = indexed_stamps();
  std::map<std::string, std::int64_t, std::greater<>> present;
  for (const std::string& day : m_folder.days()) {
    present[day] = stamp_of_day(m_folder.path().native() + "/" + day_folder(day));
  }
  for (const auto& [day, stamp] : indexed) {
    present.try_emplace(day, k_day_has_gone);
  }

  std::vector<DayChange> changes;
  std::size_t to_read = 0;
  for (const auto& [day, stamp] : present) {
    const auto known = indexed.find(day);
    const bool has_same_stamp = known != indexed.end() && known->second == stamp;
    if (has_same_stamp && stamp != k_unsettled) {
      continue;
    }
    if (budget && to_read >= *budget) {
      break;
    }
    DayChange change = compare_day(day, stamp);
    to_read += change.added.size();
    if (!has_same_stamp || !change.added.empty() || !change.removed.empty()) {
      changes.push_back(std::move(change));
    }
  }
  return changes;
}

AttemptIndex::DayChange AttemptIndex::compare_day(const std::string& day, std::int64_t stamp) {
  const std::string prefix = day_folder(day) + "/";
  Strings present;
  for (const std::string& name : names_in(m_folder.path() / prefix)) {
    present.push_back(prefix + name);
  }
  std::erase_if(present, std::not_fn(is_record_name));

  Strings indexed;
  auto rows = m_database.prepare(
      "SELECT record FROM attempts WHERE record > ?1 AND record < ?1 || '~' ORDER BY record");
  for (rows.with(prefix); rows.next();) {
    indexed.emplace_back(rows.text(0));
  }

  DayChange change{day, stamp};
  std::ranges::set_difference(present, indexed, std::back_inserter(change.added));
  std::ranges::set_difference(indexed, present, std::back_inserter(change.removed));
  return change;
}

void AttemptIndex::apply(const DayChange& change) {
  const std::vector<Attempt> attempts = read_attempts(m_folder, change.added);
  auto insert = m_database.prepare("INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?)");
  for (std::size_t i = 0; i < attempts.size(); ++i) {
    const Attempt& attempt = attempts[i];
    insert
        .with(attempt.cell, change.added[i], attempt.is_pass, attempt.fingerprint.digest,
              attempt.commit, encode_parts(attempt))
        .run();
  }
  auto remove = m_database.prepare("DELETE FROM attempts WHERE record = ?");
  auto remove_summary = m_database.prepare(
      "DELETE FROM summaries WHERE (cell, record) IN (SELECT cell, record FROM attempts WHERE "
      "record = ?)");
  for (const std::string& record : change.removed) {
    remove_summary.with(record).run();
    remove.with(record).run();
  }
  if (change.stamp == k_day_has_gone) {
    m_database.prepare("DELETE FROM days WHERE day = ?").with(change.day).run();
  } else {
    m_database.prepare("REPLACE INTO days VALUES (?, ?)").with(change.day, change.stamp).run();
  }
}

void AttemptIndex::for_each(Match match, std::string_view cell, std::string_view value,
                            std::string_view since, const Visitor& visit) {
  if (!m_queries.contains(match)) {
    m_queries.emplace(match, m_database.prepare(select_matching(match)));
  }
  for (sqlite::Statement& rows = m_queries.at(match).with(cell, value, since); rows.next();) {
    if (!is_record_name(rows.text(0))) {
      throw sqlite::Error("it has a name that is no record's");
    }
    if (!visit({rows.text(0), rows.number(1) != 0, rows.text(2), rows.text(3)})) {
      return;
    }
  }
}

void AttemptIndex::add_missing_summaries(std::string_view cell, std::string_view since,
                                         std::int64_t count) {
  Strings records;
  auto missing = m_database.prepare(
      "SELECT record FROM (SELECT record FROM attempts WHERE cell = ?1 AND record > ?2"
      " ORDER BY record DESC LIMIT ?3) AS latest WHERE NOT EXISTS"
      " (SELECT 1 FROM summaries WHERE cell = ?1 AND record = latest.record) ORDER BY record");
  for (missing.with(cell, since, count); missing.next();) {
    records.emplace_back(missing.text(0));
  }
  if (records.empty()) {
    return;
  }
  std::vector<SummaryRow> rows(records.size());
  in_parallel(records.size(), usable_cpus(), [&](std::size_t i) {
    throw_if_interrupted();
    try {
      const std::string bytes = m_folder.read(records[i]);
      rows[i] = encode_summary(summarize(decode_header(bytes), bytes));
    } catch (const InfraError& error) {
      log::debug("{}: {}", records[i], error.what());
    }
  });
  m_database.execute("BEGIN");
  auto insert = m_database.prepare("INSERT INTO summaries VALUES (?, ?, ?, ?)");
  for (std::size_t i = 0; i < rows.size(); ++i) {
    insert.with(cell, records[i], rows[i].facts, rows[i].readings).run();
  }
  m_database.execute("COMMIT");
}

analysis::Summaries AttemptIndex::summaries(const std::string& cell, std::string_view since,
                                            std::size_t count, bool with_readings) {
  const auto limit = static_cast<std::int64_t>(std::min<std::size_t>(count, INT64_MAX));
  add_missing_summaries(cell, since, limit);
  auto rows =
      m_database.prepare(fmt::format("SELECT record, facts, {} FROM summaries WHERE cell = ? AND "
                                     "record > ? ORDER BY record DESC LIMIT ?",
                                     with_readings ? "readings" : "''"));
  analysis::Summaries found;
  for (rows.with(cell, since, limit); rows.next();) {
    if (!is_record_name(rows.text(0))) {
      throw sqlite::Error("it has a name that is no record's");
    }
    if (!rows.text(1).empty()) {
      analysis::AttemptSummary& summary =
          found.emplace_back(decode_summary(rows.text(1), rows.text(2)));
      summary.cell = cell;
      summary.scope = m_folder.scope();
      summary.record = rows.text(0);
    }
  }
  return found;
}

Strings AttemptIndex::cells() {
  Strings cells;
  auto next = m_database.prepare("SELECT cell FROM attempts WHERE cell > ? ORDER BY cell LIMIT 1");
  while (next.with(cells.empty() ? "" : cells.back()).next()) {
    cells.emplace_back(next.text(0));
  }
  std::erase(cells, k_run_cell);
  return cells;
}

Strings AttemptIndex::unreadable(const std::string& since) {
  Strings records;
  for_each(Match::cell, "", "", since, [&](const IndexRow& row) {
    records.emplace_back(row.record);
    return true;
  });
  return records;
}

}  // namespace ci_driver::history
