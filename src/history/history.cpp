#include "ci_driver/history/history.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>

#include "artifact_sync.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/base/progress.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/history/attempt_log.hpp"
#include "ci_driver/http/transfer.hpp"
#include "compression.hpp"
#include "indexed_scope.hpp"
#include "layout.hpp"
#include "record_format.hpp"
#include "remote_sync.hpp"
#include "retention.hpp"
#include "run_record.hpp"

namespace ci_driver::history {
namespace {

using IndexedScopes = std::vector<std::unique_ptr<IndexedScope>>;
using RowFilter = std::function<bool(const IndexRow&)>;

/// How many records `update_recent` may read from a scope whose index is far behind.
constexpr std::size_t k_recent_budget = 500;
/// How long it may download. A `plan` job that times out would turn the gate red.
constexpr Duration k_recent_time = std::chrono::seconds(10);

/// The same for `pull_latest`.
constexpr Duration k_latest_time = std::chrono::seconds(45);

/// Which records to take from each scope's index.
struct RecordQuery {
  Match match;
  std::string cell = {};
  Strings values = {""};  ///< The fingerprint, or the commits in the order to try them.
  std::size_t count = SIZE_MAX;
  RowFilter filter = {};
  /// Takes only the latest pass of each fingerprint, and gives its parts.
  bool is_for_passes = false;
};

std::vector<RecordRef> run_query(const RecordQuery& query, const std::string& since,
                                 const std::string& scope, AttemptIndex& index) {
  std::vector<RecordRef> found;
  const auto is_new_pass = [&](const IndexRow& row) {
    return row.is_pass && std::ranges::none_of(found, [&](const RecordRef& record) {
             return record.fingerprint.digest == row.fingerprint;
           });
  };
  const auto visit = [&](const IndexRow& row) {
    if (query.is_for_passes ? is_new_pass(row) : !query.filter || query.filter(row)) {
      RecordRef& record = found.emplace_back(
          RecordRef{scope, std::string(row.record), {std::string(row.fingerprint)}});
      if (query.is_for_passes) {
        record.fingerprint.parts = row.parts();
      }
    }
    return found.size() < query.count;
  };
  for (const std::string& value : query.values) {
    if (found.size() < query.count) {
      index.for_each(query.match, query.cell, value, since, visit);
    }
  }
  return found;
}

void sort_newest_first(std::vector<RecordRef>& records) {
  std::ranges::sort(records, std::greater(), &RecordRef::name);
}

std::vector<RecordRef> find_records(const IndexedScopes& scopes, const std::string& since,
                                    const RecordQuery& query) {
  std::vector<RecordRef> found;
  for (const auto& scope : scopes) {
    scope->ask([&](AttemptIndex& index) {
      std::ranges::move(run_query(query, since, scope->folder().scope(), index),
                        std::back_inserter(found));
    });
  }
  sort_newest_first(found);
  return found;
}

void warn_of_record(const ScopeFolder& folder, const std::string& record,
                    const std::exception& error) {
  log::warning("the history leaves out {}: {}", (folder.path() / record).string(),
               printable(error.what()));
}

std::optional<Attempt> read_or_warn(const ScopeFolder& folder, const std::string& record) {
  try {
    return folder.read_attempt(record);
  } catch (const InfraError& error) {
    warn_of_record(folder, record, error);
    return std::nullopt;
  }
}

void open_scope(IndexedScope& scope, std::optional<std::size_t> budget, Duration keep) {
  scope.open(budget);
  if (scope.is_open()) {
    extend_retention(scope.folder(), keep);
  }
}

void warn_of_unreadable_records(IndexedScope& scope, const std::string& since) {
  constexpr std::size_t most_named = 3;
  scope.ask([&](AttemptIndex& index) {
    const Strings records = index.unreadable(since);
    for (const std::string& record : records | std::views::take(most_named)) {
      if (read_or_warn(scope.folder(), record)) {
        // `ask` answers this by rebuilding the index.
        throw sqlite::Error("a record that could not be read has been mended");
      }
    }
    if (records.size() > most_named) {
      log::warning("the history leaves out {} that cannot be read",
                   count_of(records.size() - most_named, "more record"));
    }
  });
}

}  // namespace

History::History(Sources sources)
    : m_sources(std::move(sources)),
      m_oldest_name(record_name_at(seconds_since_1970() - m_sources.keep.count())) {
  for (std::string& scope : m_sources.scopes().readable()) {
    m_scopes.push_back(std::make_unique<IndexedScope>(m_sources, std::move(scope)));
  }
}

History::~History() = default;

void History::update() {
  record_killed_attempts(m_sources);
  for (const auto& scope : m_scopes) {
    pull_all_from_remote(m_sources, scope->folder());
    pull_all_from_artifacts(m_sources, scope->folder());
  }
  for (const auto& scope : m_scopes) {
    open_scope(*scope, std::nullopt, m_sources.keep);
    warn_of_unreadable_records(*scope, m_oldest_name);
  }
}

void History::update_recent(const Strings& cells) {
  try {
    const Deadline deadline(k_recent_time, "it takes too long");
    for (const auto& scope : m_scopes) {
      pull_recent_from_remote(m_sources, scope->folder(), cells);
      pull_recent_from_artifacts(m_sources, scope->folder());
    }
  } catch (const TimedOut& timeout) {
    log::warning("the recent history was not all downloaded: {}", timeout.what());
  }
  update_offline();
}

void History::pull_latest(const Strings& cells, std::size_t count, const std::string& scope) {
  if (cells.empty()) {
    return;
  }
  try {
    const Deadline deadline(k_latest_time, "it takes too long");
    pull_latest_from_remote(m_sources, scope_named(scope).folder(), {cells, count});
    pull_latest_from_artifacts(m_sources, scope_named(scope).folder(), {cells, count});
  } catch (const TimedOut& timeout) {
    log::warning("the recent history was not all downloaded: {}", timeout.what());
  }
}

void History::index_all() {
  for (const auto& scope : m_scopes) {
    open_scope(*scope, std::nullopt, m_sources.keep);
  }
}

void History::update_offline() {
  for (const auto& scope : m_scopes) {
    open_scope(*scope, k_recent_budget, m_sources.keep);
  }
}

bool History::may_have_records() const {
  return m_sources.store.options().remote || m_sources.recent_runs ||
         std::ranges::any_of(m_scopes, [](const auto& scope) {
           return fs::exists(scope->folder().path() / k_attempts_folder);
         });
}

bool History::is_empty() const {
  return std::ranges::none_of(m_scopes, &IndexedScope::is_open);
}

Strings History::cells() {
  std::set<std::string> cells;
  for (const auto& scope : m_scopes) {
    scope->ask([&](AttemptIndex& index) {
      std::ranges::move(index.cells(), std::inserter(cells, cells.end()));
    });
  }
  return {cells.begin(), cells.end()};
}

std::vector<RecordRef> History::latest(const std::optional<Strings>& cells, std::size_t count) {
  std::vector<RecordRef> found;
  if (cells) {
    for (const std::string& cell : *cells) {
      const RecordQuery query{.match = Match::cell, .cell = cell, .count = count};
      std::ranges::move(find_records(m_scopes, m_oldest_name, query), std::back_inserter(found));
    }
    sort_newest_first(found);
  } else {
    found = find_records(m_scopes, m_oldest_name, {.match = Match::anything, .count = count});
  }
  found.resize(std::min(found.size(), count));
  return found;
}

std::vector<RecordRef> History::latest_passes(const std::string& cell, std::size_t count) {
  return find_records(m_scopes, m_oldest_name,
                      {.match = Match::cell, .cell = cell, .count = count, .is_for_passes = true});
}

std::vector<RecordRef> History::passes_at(const std::string& cell, const Strings& commits,
                                          std::size_t count) {
  return find_records(m_scopes, m_oldest_name,
                      {.match = Match::cell_and_commit,
                       .cell = cell,
                       .values = commits,
                       .count = count,
                       .is_for_passes = true});
}

std::vector<RecordRef> History::with_fingerprint(const std::string& cell,
                                                 const std::string& fingerprint,
                                                 std::size_t count) {
  return find_records(m_scopes, m_oldest_name,
                      {.match = Match::cell_and_fingerprint,
                       .cell = cell,
                       .values = {fingerprint},
                       .count = count});
}

std::vector<RecordRef> History::with_id(const std::string& id) {
  const auto has_it = [&](const IndexRow& row) {
    return digest_in_name(row.record).starts_with(id);
  };
  return find_records(m_scopes, m_oldest_name, {.match = Match::anything, .filter = has_it});
}

analysis::Summaries History::summaries(const SummaryQuery& query) {
  ProgressBar progress("cells read", m_sources.store.options().shows_progress);
  std::vector<analysis::Summaries> parts;
  for (const std::string& cell : query.cells) {
    progress.show(parts.size() / m_scopes.size(), query.cells.size());
    for (const auto& scope : m_scopes) {
      analysis::Summaries& part = parts.emplace_back();
      if (query.scope.value_or(scope->folder().scope()) == scope->folder().scope()) {
        scope->ask([&](AttemptIndex& index) {
          part = index.summaries(cell, m_oldest_name, query.count, query.with_readings);
        });
      }
    }
  }
  progress.clear();
  // Summaries are large, so it is quicker to sort pointers, and to move each once.
  std::vector<analysis::AttemptSummary*> order;
  for (analysis::Summaries& part : parts) {
    std::ranges::transform(part, std::back_inserter(order), [](auto& one) { return &one; });
  }
  std::ranges::sort(order, std::greater(), &analysis::AttemptSummary::record);
  analysis::Summaries all;
  all.reserve(order.size());
  std::ranges::transform(order, std::back_inserter(all), [](auto* one) { return std::move(*one); });
  return all;
}

analysis::RunRecords History::runs(std::size_t count) {
  analysis::RunRecords runs;
  for (const RecordRef& record : latest(Strings{std::string(k_run_cell)}, count)) {
    const ScopeFolder& folder = scope_named(record.scope).folder();
    try {
      runs.push_back(decode_run(folder.read(record.name)));
    } catch (const std::runtime_error& error) {
      warn_of_record(folder, record.name, error);
    }
  }
  return runs;
}

std::vector<analysis::AttemptTests> History::read_tests(
    const std::vector<const analysis::AttemptSummary*>& attempts) const {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const Strings>> lists;
  const auto names_in_blob = [&](const RecordRef& record, const std::string& blob) {
    std::unique_lock lock(mutex);
    if (const auto known = lists.find(blob); known != lists.end()) {
      return known->second;
    }
    lock.unlock();
    auto names = std::make_shared<const Strings>(
        parse_json(read_blob(record, blob), "a blob").get<Strings>());
    lock.lock();
    return lists.try_emplace(blob, std::move(names)).first->second;
  };
  std::vector<analysis::AttemptTests> tests(attempts.size());
  // A blob may have to come from the remote.
  const std::size_t threads =
      m_sources.store.options().remote ? http::k_connections : usable_cpus();
  in_parallel(attempts.size(), threads, [&](std::size_t i) {
    throw_if_interrupted();
    const RecordRef record{attempts[i]->scope, attempts[i]->record};
    const ScopeFolder& folder = scope_named(record.scope).folder();
    try {
      tests[i] = {attempts[i],
                  decode_tests(folder.read(record.name), std::bind_front(names_in_blob, record))};
    } catch (const InfraError& error) {
      warn_of_record(folder, record.name, error);
    }
  });
  std::erase_if(tests, [](const analysis::AttemptTests& one) { return one.attempt == nullptr; });
  return tests;
}

void History::close_indexes() {
  std::ranges::for_each(m_scopes, &IndexedScope::close);
}

const IndexedScope& History::scope_named(const std::string& scope) const {
  return scope == m_sources.scopes().own ? *m_scopes.front() : *m_scopes.back();
}

std::optional<Attempt> History::read(const RecordRef& record) const {
  return read_or_warn(scope_named(record.scope).folder(), record.name);
}

results::Result History::read_result(const Attempt& attempt) const {
  const RecordRef record{attempt.scope, attempt.record};
  return decode_result(scope_named(record.scope).folder().read(record.name),
                       [&](const std::string& name) { return read_blob(record, name); });
}

std::string History::read_blob(const RecordRef& record, const std::string& name) const {
  const ScopeFolder& folder = scope_named(record.scope).folder();
  const std::string file = blob_name(record.name, name);
  if (!is_blob_name(file)) {
    throw store::Damaged("the record {} refers to a blob by a bad name", record.name);
  }
  if (!folder.has(file)) {
    pull_blob_from_remote(m_sources, folder, file);
  }
  try {
    return decompress(folder.read(file));
  } catch (const store::Damaged& error) {
    // With it gone, the next attempt that has this blob writes it again.
    remove_tree(folder.path() / file);
    throw store::Damaged("{} was damaged: {}", (folder.path() / file).string(), error.what());
  } catch (const InfraError& error) {
    throw InfraError("{}: {}", (folder.path() / file).string(), error.what());
  }
}

}  // namespace ci_driver::history
