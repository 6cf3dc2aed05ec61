#include "ci_driver/store/garbage.hpp"

#include <cmath>
#include <limits>
#include <unordered_map>

#include "ci_driver/store/entry.hpp"
#include "remote_entries.hpp"

namespace ci_driver::store {
namespace {

constexpr double k_grace = k_grace_period.count();
constexpr double k_never = std::numeric_limits<double>::infinity();

bool is_older(const RemoteFile& file, double seconds, const Retention& retention) {
  return retention.now - file.modified > seconds;
}

/// Pull requests close, and a single run or a merge queue's branch is never heard of again.
bool is_short_lived(std::string_view scope_folder) {
  return scope_folder.starts_with("pull.") || scope_folder.starts_with("run.") ||
         scope_folder.starts_with("branch.gh-readonly-queue.");
}

bool is_idle(const ScopeContents& scope, const Retention& retention) {
  const auto is_old = [&](const RemoteFile& file) {
    return is_older(file, std::max(retention.max_age.count(), k_grace), retention);
  };
  return retention.empties_idle_scopes && is_short_lived(scope.folder) &&
         std::ranges::all_of(scope.entries, is_old, &ListedEntry::file) &&
         std::ranges::all_of(scope.blobs, is_old);
}

/// Tells which blobs may belong to the entries of a scope whose contents are not known. An upload
/// writes all its blobs anew just before its entry, so their times are a guide.
class UnknownEntries {
public:
  explicit UnknownEntries(const ScopeContents& scope) {
    for (const ListedEntry& entry : scope.entries) {
      if (entry.state == ListedEntry::State::damaged) {
        m_damaged.push_back(entry.file.modified);
      } else if (entry.state == ListedEntry::State::unread && is_record(entry.key)) {
        m_all_from = std::min(m_all_from, entry.file.modified - k_grace);
      } else if (entry.state != ListedEntry::State::whole) {
        m_all_from = -k_never;  // It may be costly, or follow other rules.
      }
    }
  }

  [[nodiscard]] bool may_name(const RemoteFile& blob) const {
    return blob.modified >= m_all_from || std::ranges::any_of(m_damaged, [&](double written) {
             return std::abs(written - blob.modified) <= k_grace;
           });
  }

private:
  double m_all_from = k_never;
  std::vector<double> m_damaged;
};

/// Follows one scope's blobs as its entries are chosen for removal.
class ScopeSweep {
public:
  ScopeSweep(const ScopeContents& scope, const Retention& retention)
      : m_scope(&scope), m_retention(&retention), m_unknown(scope) {
    for (const RemoteFile& blob : scope.blobs) {
      m_blobs[last_part_of(blob.name)] = {&blob};
    }
    for (const ListedEntry& entry : scope.entries) {
      m_last_write = std::max(m_last_write, entry.file.modified);
      m_bytes += entry.file.size;
      for (const std::string& digest : entry.blobs) {
        ++m_blobs[digest].entries;
      }
    }
    for (const RemoteFile& blob : scope.blobs) {
      if (m_blobs.at(last_part_of(blob.name)).entries > 0 || m_unknown.may_name(blob)) {
        m_bytes += blob.size;
      } else {
        remove_after_grace(blob);
      }
    }
    for (const RemoteFile& file : scope.half_written) {
      if (is_older(file, k_grace, retention)) {
        m_garbage.half_written.push_back(&file);
      }
    }
  }

  /// The size of the entries that are not chosen, with their blobs.
  [[nodiscard]] std::uint64_t bytes() const { return m_bytes; }
  [[nodiscard]] const ScopeGarbage& garbage() const { return m_garbage; }

  void remove(const ListedEntry& entry, RemovalCause cause) {
    m_garbage.entries.push_back({&entry, cause});
    m_bytes -= entry.file.size;
    for (const std::string& digest : entry.blobs) {
      Blob& blob = m_blobs.at(digest);
      if (--blob.entries > 0 || !blob.file || m_unknown.may_name(*blob.file)) {
        continue;
      }
      m_bytes -= blob.file->size;
      // One that was written again may be part of an upload, or of an entry that was just replaced.
      if (blob.file->modified <= entry.file.modified) {
        m_garbage.blobs.push_back(blob.file);
      } else {
        remove_after_grace(*blob.file);
      }
    }
  }

private:
  struct Blob {
    const RemoteFile* file = nullptr;  ///< Null if it is missing.
    std::size_t entries = 0;           ///< How many name it.
  };

  /// A blob that no entry names may be on its way up. Or its entry was just replaced, and it is on
  /// its way down; its own time does not show that.
  void remove_after_grace(const RemoteFile& blob) {
    const std::string_view digest = last_part_of(blob.name);
    double unused_since = std::max(blob.modified, m_last_write);
    if (const auto seen = m_scope->unused.find(digest);
        seen != m_scope->unused.end() && seen->second >= blob.modified) {
      unused_since = std::min(unused_since, seen->second);
    }
    if (m_retention->now - unused_since > k_grace) {
      m_garbage.blobs.push_back(&blob);
    } else {
      m_garbage.unused.emplace(digest, std::min(unused_since, m_retention->now));
    }
  }

  const ScopeContents* m_scope;
  const Retention* m_retention;
  UnknownEntries m_unknown;
  std::unordered_map<std::string_view, Blob> m_blobs;
  double m_last_write = 0;
  std::uint64_t m_bytes = 0;
  ScopeGarbage m_garbage;
};

/// A whole entry that may have to go.
struct Candidate {
  const ListedEntry* entry;
  ScopeSweep* sweep;
  std::optional<RemovalCause> cause;  ///< Nothing while it stays.
};

std::optional<RemovalCause> cause_by_time(const ListedEntry& entry, bool is_in_idle_scope,
                                          const Retention& retention) {
  if (is_record(entry.key) && is_older(entry.file, retention.max_age.count(), retention)) {
    return RemovalCause::age;
  }
  // Reading a folder saves it only once a day, so it must outlast short-lived records.
  if (entry.key.starts_with(k_folder_prefix) &&
      is_older(entry.file, std::max(retention.max_age.count(), 7 * k_grace), retention)) {
    return RemovalCause::age;
  }
  return is_in_idle_scope ? std::optional(RemovalCause::idle_scope) : std::nullopt;
}

/// What was saved within the grace period stays, as the run that saved it may need it.
void cut_down_to_size(std::vector<Candidate>& candidates, const std::vector<ScopeSweep>& sweeps,
                      const Retention& retention) {
  std::uint64_t bytes = 0;
  for (const ScopeSweep& sweep : sweeps) {
    bytes += sweep.bytes();
  }
  std::ranges::sort(candidates, {}, [](const Candidate& candidate) {
    return std::tie(candidate.entry->file.modified, candidate.entry->file.name);
  });
  for (auto& [entry, sweep, cause] : candidates) {
    if (!cause && bytes > retention.size && is_older(entry->file, k_grace, retention) &&
        !entry->key.starts_with(k_learnt_prefix)) {
      cause = RemovalCause::size;
      bytes -= sweep->bytes();
      sweep->remove(*entry, *cause);
      bytes += sweep->bytes();
    }
  }
}

/// A failure goes only by age, since it also voids passes that no collection sees: those on a
/// developer's machine, and in GitHub's artifacts. By then they have expired.
void remove_old_failures(const std::vector<ScopeContents>& scopes, std::vector<ScopeSweep>& sweeps,
                         const std::set<std::string>& passes_elsewhere,
                         const Retention& retention) {
  std::map<std::string, std::size_t> copies_left;
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    for (const ListedEntry& entry : scopes[i].entries) {
      ++copies_left[entry.key];
    }
    for (const GarbageEntry& removed : sweeps[i].garbage().entries) {
      --copies_left[removed.entry->key];
    }
  }
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    for (const ListedEntry& entry : scopes[i].entries) {
      const std::string pass = voided_key(entry.key).value_or("");
      if (is_old_failure(entry, retention) && copies_left[pass] == 0 &&
          !passes_elsewhere.contains(pass)) {
        sweeps[i].remove(entry, RemovalCause::age);
      }
    }
  }
}

}  // namespace

bool is_old_failure(const ListedEntry& entry, const Retention& retention) {
  return entry.state == ListedEntry::State::whole && voided_key(entry.key) &&
         is_older(entry.file, retention.max_age.count(), retention);
}

std::vector<ScopeGarbage> find_garbage(const std::vector<ScopeContents>& scopes,
                                       const std::set<std::string>& passes_elsewhere,
                                       const Retention& retention) {
  std::vector<ScopeSweep> sweeps;
  sweeps.reserve(scopes.size());  // Candidates point into it.
  std::vector<Candidate> candidates;
  for (const ScopeContents& scope : scopes) {
    ScopeSweep& sweep = sweeps.emplace_back(scope, retention);
    const bool is_idle_scope = is_idle(scope, retention);
    for (const ListedEntry& entry : scope.entries) {
      if (entry.state == ListedEntry::State::whole && !voided_key(entry.key)) {
        candidates.push_back({&entry, &sweep, cause_by_time(entry, is_idle_scope, retention)});
      }
    }
  }
  for (const auto& [entry, sweep, cause] : candidates) {
    if (cause) {
      sweep->remove(*entry, *cause);
    }
  }
  if (retention.size) {
    cut_down_to_size(candidates, sweeps, retention);
  }
  remove_old_failures(scopes, sweeps, passes_elsewhere, retention);
  std::vector<ScopeGarbage> garbage;
  std::ranges::transform(sweeps, std::back_inserter(garbage), &ScopeSweep::garbage);
  return garbage;
}

}  // namespace ci_driver::store
