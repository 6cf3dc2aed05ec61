#include "ci_driver/store/remote_gc.hpp"

#include <atomic>
#include <cmath>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/base/progress.hpp"
#include "ci_driver/core/scopes.hpp"
#include "ci_driver/http/transfer.hpp"
#include "ci_driver/store/entry.hpp"
#include "garbage_removal.hpp"
#include "gc_notes.hpp"
#include "scope_listing.hpp"

namespace ci_driver::store {
namespace {

constexpr int k_intervals_until_neglected = 7;
/// The share of a time limit that is spent on reading. Removing what was read takes longer.
constexpr double k_reading_share = 0.3;

/// A stamp from the future is a wrong clock's, and must not hold collections off.
Duration time_since(const GcStamp& stamp, double now) {
  return Duration(std::abs(now - stamp.started));
}

/// One collection, from its stamp to its last removal.
class Collector {
public:
  Collector(const Remote& remote, const RemoteGcRequest& request)
      : m_remote(remote),
        m_request(request),
        m_stamp_name(stamp_name(request.project, request.only_scope)),
        m_retention{.max_age = request.max_age,
                    .empties_idle_scopes = !request.only_scope,
                    .size = request.size} {}

  RemoteGcResult collect(double now) {
    // Written first, the stamp keeps other jobs from starting too, and shows the remote's time.
    GcStamp stamp{now, m_request.max_age};
    if (m_request.time_limit) {
      stamp.first_scope = read_stamp(m_remote, m_stamp_name).value_or(GcStamp()).first_scope;
    }
    write_stamp(m_remote, m_stamp_name, stamp);
    const std::vector<RemoteFile> stamps = list_stamps(m_remote);
    m_result.now = m_retention.now = std::min(now, time_of_own_stamp(stamps));
    respect_other_projects(stamps);
    remove_unused_stamps(stamps);

    m_folders = list_scope_folders(m_remote);
    const Strings pending = folders_from(stamp.first_scope);
    const std::size_t done = collect_in_time(pending);
    stamp.ran_out_of_time = done < pending.size();
    if (stamp.ran_out_of_time || !stamp.first_scope.empty()) {
      stamp.first_scope = stamp.ran_out_of_time ? pending[done] : "";
      write_stamp(m_remote, m_stamp_name, stamp);
    }
    return std::move(m_result);
  }

private:
  [[nodiscard]] double time_of_own_stamp(const std::vector<RemoteFile>& stamps) const {
    const RemoteFile* stamp = find_named(stamps, m_stamp_name);
    if (!stamp) {
      throw InfraError("the listing of {} lacks a file that was just written", m_remote.address());
    }
    return stamp->modified;
  }

  /// Records do not say whose they are, so the longest age of the matrices in use holds for all.
  void respect_other_projects(const std::vector<RemoteFile>& stamps) {
    const std::string own_local_stamp = stamp_name(m_request.project, std::string(k_local_scope));
    for (const RemoteFile& file : stamps) {
      if (file.name == m_stamp_name || file.name == own_local_stamp ||
          !has_trusted_age(file.name)) {
        continue;
      }
      const auto other = read_stamp(m_remote, file.name);
      if (other && Duration(m_retention.now - file.modified) < other->max_age) {
        m_retention.max_age = std::max(m_retention.max_age, other->max_age);
      }
    }
  }

  /// A pull request's or a branch's stamp has no use once it is due, and it may never run again.
  void remove_unused_stamps(const std::vector<RemoteFile>& stamps) const {
    Strings names;
    for (const RemoteFile& file : stamps) {
      if (!m_request.only_scope && !has_trusted_age(file.name) &&
          Duration(m_retention.now - file.modified) > k_grace_period) {
        names.push_back(file.name);
      }
    }
    m_remote.remove_all(names);
  }

  [[nodiscard]] Strings folders_from(const std::string& first) const {
    Strings folders = m_folders;
    std::erase_if(folders, [&](const std::string& folder) {
      return folder < first || (m_request.only_scope && folder != path_word(*m_request.only_scope));
    });
    return folders;
  }

  /// Returns how many of the folders the next collection can pass over.
  std::size_t collect_in_time(const Strings& folders) {
    std::size_t done = 0;
    try {
      const Deadline deadline(m_request.time_limit, "the collection has had its time");
      std::vector<ScopeContents> scopes;
      const std::size_t read = read_scopes(folders, scopes);
      remove_garbage(m_remote, scopes, find_garbage(scopes, passes_outside(scopes), m_retention),
                     m_result);
      count_what_stays(scopes);
      done = read;
    } catch (const TimedOut& timeout) {
      log::debug("{}", timeout.what());
    }
    // A scope that has had all the time waits for the next round, or the others would never be
    // seen.
    return std::max<std::size_t>(done, 1);
  }

  [[nodiscard]] bool may_read_more() const {
    return !m_request.time_limit || m_clock.elapsed() < *m_request.time_limit * k_reading_share;
  }

  /// Adds scopes while there is time, and returns how many of them it has read to the end.
  std::size_t read_scopes(const Strings& folders, std::vector<ScopeContents>& scopes) const {
    ProgressBar progress("scopes read", m_request.shows_progress);
    std::size_t read = 0;
    while (read == scopes.size() && read < folders.size() && (read == 0 || may_read_more())) {
      const std::size_t first = read;
      scopes.resize(std::min(first + http::k_connections, folders.size()));
      in_parallel(scopes.size() - first, http::k_connections, [&](std::size_t i) {
        scopes[first + i] = list_scope(m_remote, folders[first + i]);
      });
      while (read < scopes.size() && read_entries(scopes[read])) {
        progress.show(++read, folders.size());
      }
    }
    progress.clear();
    return read;
  }

  /// Reads caches first and then the oldest records, so that what is old can go even if there is no
  /// time for the rest. Returns false then.
  bool read_entries(ScopeContents& scope) const {
    constexpr std::size_t always_read = 64;
    std::ranges::sort(scope.entries, {}, [](const ListedEntry& entry) {
      return std::pair(is_record(entry.key), entry.file.modified);
    });
    std::atomic<bool> has_read_all = true;
    in_parallel(scope.entries.size(), http::k_connections, [&](std::size_t i) {
      throw_if_interrupted();
      if (i < always_read || may_read_more()) {
        read_listed_entry(m_remote, scope.entries[i]);
      } else {
        has_read_all = false;
      }
    });
    return has_read_all;
  }

  /// It costs a request for each scope, so it is left empty unless a failure could go.
  [[nodiscard]] std::set<std::string> passes_outside(
      const std::vector<ScopeContents>& scopes) const {
    std::set<std::string> others(m_folders.begin(), m_folders.end());
    bool is_needed = false;
    for (const ScopeContents& scope : scopes) {
      others.erase(scope.folder);
      is_needed = is_needed || std::ranges::any_of(scope.entries, [&](const ListedEntry& entry) {
                    return is_old_failure(entry, m_retention);
                  });
    }
    return is_needed ? list_passes(m_remote, {others.begin(), others.end()})
                     : std::set<std::string>();
  }

  void count_what_stays(const std::vector<ScopeContents>& scopes) {
    for (const ScopeContents& scope : scopes) {
      m_result.kept_entries += scope.entries.size();
      m_result.kept_bytes += size_of(scope.blobs) + size_of(scope.half_written);
      for (const ListedEntry& entry : scope.entries) {
        m_result.kept_bytes += entry.file.size;
        if (entry.state == ListedEntry::State::damaged ||
            entry.state == ListedEntry::State::too_new) {
          m_result.unreadable.push_back(entry.file.name);
        }
      }
    }
    m_result.kept_entries -= m_result.entries.size();
    m_result.kept_bytes -= m_result.bytes;
  }

  static std::uint64_t size_of(const std::vector<RemoteFile>& files) {
    std::uint64_t bytes = 0;
    for (const RemoteFile& file : files) {
      bytes += file.size;
    }
    return bytes;
  }

  const Remote& m_remote;
  const RemoteGcRequest& m_request;
  std::string m_stamp_name;
  Retention m_retention;
  Stopwatch m_clock;
  Strings m_folders;  ///< Of all the remote's scopes.
  RemoteGcResult m_result;
};

}  // namespace

Duration gc_interval(Duration max_age) {
  return std::min<Duration>(std::chrono::days(1), max_age / 10);
}

bool is_gc_due(const Remote& remote, const RemoteGcRequest& request, Duration interval,
               double now) {
  const auto stamp = read_stamp(remote, stamp_name(request.project, request.only_scope));
  return !stamp || stamp->ran_out_of_time || time_since(*stamp, now) >= interval;
}

bool is_gc_neglected(const Remote& remote, const RemoteGcRequest& request, double now) {
  const auto stamp = read_stamp(remote, stamp_name(request.project, std::nullopt));
  return !stamp ||
         time_since(*stamp, now) >= k_intervals_until_neglected * gc_interval(stamp->max_age);
}

RemoteGcResult collect_garbage(const Remote& remote, const RemoteGcRequest& request, double now) {
  return Collector(remote, request).collect(now);
}

}  // namespace ci_driver::store
