#include "remote_sync.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <ranges>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/base/progress.hpp"
#include "ci_driver/http/client.hpp"
#include "ci_driver/http/transfer.hpp"
#include "layout.hpp"
#include "run_record.hpp"

namespace ci_driver::history {
namespace {

using store::Remote;

/// A record's name has its writer's time, so it may arrive among names that were listed already.
/// Each listing therefore goes back this far, and a listing of everything finds the rest.
constexpr Duration k_listing_overlap = std::chrono::minutes(30);
constexpr Duration k_full_listing_every = std::chrono::days(1);

constexpr std::size_t k_recent_days = 4;
constexpr std::size_t k_recent_passes = 3;
constexpr std::size_t k_latest_runs = 20;

/// One scope's folder in a remote.
class RemoteScope {
public:
  RemoteScope(const Remote& remote, const Sources& sources, const ScopeFolder& folder)
      : m_remote(remote), m_folder(folder), m_root(remote_folder(sources, folder.scope()) + "/") {}

  [[nodiscard]] Strings days() const {
    Strings days = m_remote.list_folders(m_root + std::string(k_attempts_folder));
    std::erase_if(days, std::not_fn(is_day_name));
    return days;
  }

  /// The names in `folder` that sort after `after`, all from the scope's folder.
  [[nodiscard]] Strings list(std::string_view folder, const std::string& after = "") const {
    Strings names;
    m_remote.list(m_root + std::string(folder), m_root + after, [&](const store::RemoteFile& file) {
      names.push_back(file.name.substr(m_root.size()));
      return true;
    });
    return names;
  }

  [[nodiscard]] Strings records(std::string_view folder, const std::string& after) const {
    Strings names = list(folder, after);
    std::erase_if(names, std::not_fn(is_record_name));
    return names;
  }

  void upload(const std::string& name) const { m_remote.put(m_root + name, m_folder.read(name)); }

  void download_missing(Strings names, bool shows_progress) const {
    std::erase_if(names, [&](const std::string& name) { return m_folder.has(name); });
    ProgressBar progress("attempts downloaded", shows_progress);
    std::mutex mutex;
    std::size_t done = 0;
    in_parallel(names.size(), http::k_connections, [&](std::size_t i) {
      if (const auto bytes = m_remote.get(m_root + names[i])) {
        m_folder.add(names[i], *bytes);
      }
      const std::scoped_lock lock(mutex);
      progress.show(++done, names.size());
    });
    progress.clear();
  }

private:
  const Remote& m_remote;
  const ScopeFolder& m_folder;
  std::string m_root;
};

/// How far this machine has listed one scope of one remote. One file holds the time of the newest
/// record that was seen, and another is touched at each listing of everything.
class ListingMarks {
public:
  ListingMarks(const Remote& remote, const ScopeFolder& folder)
      : m_newest(folder.path() / "listed" / store::path_word(remote.address())),
        m_last_full(fs::path(m_newest) += ".full") {}

  /// The time from which records must be listed, or zero if it is time to list them all.
  [[nodiscard]] double resume_from() const {
    const double since_full = seconds_since_1970() - seconds_modified(m_last_full);
    const auto newest = parse_decimal(try_read_file(m_newest).value_or(""));
    const bool is_current = since_full >= 0 && since_full < k_full_listing_every.count();
    return newest && is_current ? *newest - k_listing_overlap.count() : 0;
  }

  void note(const std::string& newest_record, bool was_full) const {
    // A writer whose clock is ahead must not make the next listing start in the future.
    const double newest = std::min(time_in_name(newest_record), seconds_since_1970());
    write_file(m_newest, fmt::format("{:.0f}", newest), Durability::checked_by_digest);
    if (was_full) {
      write_file(m_last_full, "", Durability::checked_by_digest);
    }
  }

private:
  fs::path m_newest;
  fs::path m_last_full;
};

bool can_pull(const Sources& sources) {
  const auto& remote = sources.store.options().remote;
  return remote && remote->can_list();
}

/// Keys that may read and write need not be allowed to list, and reuse works without listing. So a
/// failure here must not make the store give up on the remote.
void pull_or_warn(const Sources& sources, const std::function<void(const Remote&)>& pull) {
  if (!can_pull(sources)) {
    return;
  }
  std::ignore = sources.store.with_remote([&](const Remote& remote) {
    try {
      pull(remote);
    } catch (const InfraError& error) {
      log::warning("the history in {} cannot be read: {}", remote.address(), error.what());
    }
  });
}

Strings blobs_to_upload(const RemoteScope& remote, const std::string& record, Strings blobs) {
  try {
    const Strings there = remote.list(fmt::format("{}/{}", k_blobs_folder, day_in_name(record)));
    std::erase_if(blobs,
                  [&](const std::string& blob) { return std::ranges::binary_search(there, blob); });
  } catch (const InfraError& error) {
    log::debug("all of the attempt's blobs are sent: {}", error.what());
  }
  return blobs;
}

void upload_record(const RemoteScope& remote, const std::string& record, const Strings& blobs) {
  const Strings missing = blobs_to_upload(remote, record, blobs);
  in_parallel(missing.size(), http::k_connections,
              [&](std::size_t i) { remote.upload(missing[i]); });
  remote.upload(record);
}

/// The last few passes of each cell, from the last few days that have records.
Strings find_recent_passes(const RemoteScope& remote, const Strings& cells,
                           const std::string& oldest) {
  std::map<std::string, std::size_t, std::less<>> found_by_label;
  for (const std::string& cell : cells) {
    found_by_label[pass_label(cell)] = 0;
  }
  const auto lacks_a_pass = [&] { return has(found_by_label | std::views::values, 0U); };

  Strings passes;
  Strings days = remote.days();
  for (std::size_t n = 0; n < k_recent_days && !days.empty() && lacks_a_pass(); ++n) {
    Strings records = remote.records(day_folder(days.back()), oldest);
    days.pop_back();
    std::ranges::reverse(records);
    for (const std::string& record : records) {
      const auto found = found_by_label.find(label_in_name(record));
      if (found != found_by_label.end() && ++found->second <= k_recent_passes) {
        passes.push_back(record);
      }
    }
  }
  return passes;
}

}  // namespace

bool push_to_remote(const Sources& sources, const ScopeFolder& folder, const std::string& record,
                    const Strings& blobs) {
  const auto& configured = sources.store.options().remote;
  if (!configured || !configured->is_writable()) {
    return false;
  }
  bool has_arrived = false;
  const auto warn = [&](const std::exception& error) {
    log::warning("the attempt was not added to the history in {}: {}", configured->address(),
                 error.what());
  };
  try {
    std::ignore = sources.store.with_remote([&](const Remote& remote) {
      // A policy may allow only the store's own prefix, and the store must go on working then.
      try {
        upload_record(RemoteScope(remote, sources, folder), record, blobs);
        has_arrived = true;
      } catch (const InfraError& error) {
        warn(error);
      }
    });
  } catch (const Interrupted& interruption) {
    warn(interruption);
  }
  return has_arrived;
}

void pull_all_from_remote(const Sources& sources, const ScopeFolder& folder) {
  pull_or_warn(sources, [&](const Remote& remote) {
    const RemoteScope scope(remote, sources, folder);
    const ListingMarks marks(remote, folder);
    const double resume_from = marks.resume_from();
    const double oldest = seconds_since_1970() - sources.keep.count();
    const Strings records =
        scope.records(k_attempts_folder, record_name_at(std::max(resume_from, oldest)));
    scope.download_missing(records, sources.store.options().shows_progress);
    if (!records.empty()) {
      marks.note(records.back(), resume_from == 0);
    }
  });
}

void pull_recent_from_remote(const Sources& sources, const ScopeFolder& folder,
                             const Strings& cells) {
  pull_or_warn(sources, [&](const Remote& remote) {
    const RemoteScope scope(remote, sources, folder);
    const std::string oldest = record_name_at(seconds_since_1970() - sources.keep.count());
    scope.download_missing(find_recent_passes(scope, cells, oldest), false);
  });
}

void pull_latest_from_remote(const Sources& sources, const ScopeFolder& folder,
                             WantedRecords wanted) {
  pull_or_warn(sources, [&](const Remote& remote) {
    const RemoteScope scope(remote, sources, folder);
    const std::string oldest = record_name_at(seconds_since_1970() - sources.keep.count());
    WantedRecords runs({std::string(k_run_cell)}, k_latest_runs);
    for (Strings days = scope.days(); !days.empty() && !wanted.has_all(); days.pop_back()) {
      Strings records = scope.records(day_folder(days.back()), oldest);
      std::ranges::reverse(records);
      std::erase_if(records, [&](const std::string& record) {
        return !wanted.take(record) && !runs.take(record);
      });
      scope.download_missing(records, false);
    }
  });
}

void pull_blob_from_remote(const Sources& sources, const ScopeFolder& folder,
                           const std::string& blob) {
  pull_or_warn(sources, [&](const Remote& remote) {
    RemoteScope(remote, sources, folder).download_missing({blob}, false);
  });
}

}  // namespace ci_driver::history
