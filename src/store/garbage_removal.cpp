#include "garbage_removal.hpp"

#include <mutex>
#include <utility>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/http/transfer.hpp"
#include "gc_notes.hpp"
#include "remote_entries.hpp"

namespace ci_driver::store {
namespace {

/// Few, so that little time passes between the last look at a blob and its removal.
constexpr std::size_t k_blobs_per_removal = 64;

/// An entry's age comes from the listing, and its digest from a later reading. One that was
/// replaced between the two would look old and unchanged, so this lists the scope again. It returns
/// the garbage that is still as it was listed, and adds the keys of the rest to `replaced`.
std::vector<GarbageEntry> still_as_listed(const Remote& remote, const ScopeContents& scope,
                                          std::vector<GarbageEntry> entries,
                                          std::set<std::string>& replaced) {
  if (entries.empty()) {
    return entries;
  }
  std::map<std::string, RemoteFile> files;
  for (const RemoteFile& file : files_below(remote, entries_folder(scope.folder))) {
    files[file.name] = file;
  }
  std::erase_if(entries, [&](const GarbageEntry& chosen) {
    const auto now = files.find(chosen.entry->file.name);
    const bool is_replaced = now != files.end() && now->second != chosen.entry->file;
    if (is_replaced) {
      replaced.insert(chosen.entry->key);
    }
    return is_replaced;
  });
  return entries;
}

/// Leaves the entries that have changed since they were read, and adds their keys to `replaced`.
void remove_entries(const Remote& remote, const std::vector<GarbageEntry>& entries,
                    std::set<std::string>& replaced, RemoteGcResult& result) {
  std::mutex mutex;
  in_parallel(entries.size(), http::k_connections, [&](std::size_t i) {
    throw_if_interrupted();
    const ListedEntry& entry = *entries[i].entry;
    const auto bytes = remote.get(entry.file.name);
    const bool is_unchanged = bytes && sha256(*bytes) == entry.digest;
    if (is_unchanged) {
      remote.remove_all({entry.file.name});
    }
    const std::scoped_lock lock(mutex);
    if (is_unchanged) {
      result.entries.push_back({entry.key, entry.scope, entry.file.modified, entries[i].cause});
      result.bytes += entry.file.size;
    } else if (bytes) {
      replaced.insert(entry.key);
    }
  });
}

void remove_files(const Remote& remote, const std::vector<const RemoteFile*>& files,
                  RemoteGcResult& result) {
  Strings names;
  std::uint64_t bytes = 0;
  for (const RemoteFile* file : files) {
    names.push_back(file->name);
    bytes += file->size;
  }
  remote.remove_all(names);
  result.blobs += names.size();
  result.bytes += bytes;
}

/// Lists the blobs once more, since a new entry with the same content writes the same blob again.
void remove_blobs(const Remote& remote, const ScopeContents& scope, const ScopeGarbage& garbage,
                  RemoteGcResult& result) {
  if (garbage.blobs.empty()) {
    return;
  }
  std::map<std::string_view, const RemoteFile*> chosen;
  for (const RemoteFile* blob : garbage.blobs) {
    chosen[blob->name] = blob;
  }
  std::vector<const RemoteFile*> batch;
  remote.list(blobs_folder(scope.folder), "", [&](const RemoteFile& blob) {
    if (const auto found = chosen.find(blob.name);
        found != chosen.end() && *found->second == blob) {
      batch.push_back(found->second);
    }
    if (batch.size() == k_blobs_per_removal) {
      remove_files(remote, std::exchange(batch, {}), result);
    }
    return true;
  });
  remove_files(remote, batch, result);
}

}  // namespace

void remove_garbage(const Remote& remote, const std::vector<ScopeContents>& scopes,
                    const std::vector<ScopeGarbage>& garbage, RemoteGcResult& result) {
  std::vector<GarbageEntry> failures;
  std::vector<GarbageEntry> others;
  std::set<std::string> replaced;
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    std::ranges::partition_copy(
        still_as_listed(remote, scopes[i], garbage[i].entries, replaced),
        std::back_inserter(failures), std::back_inserter(others),
        [](const GarbageEntry& chosen) { return voided_key(chosen.entry->key).has_value(); });
  }
  remove_entries(remote, others, replaced, result);
  // A failure whose pass has stayed still voids it, even without its own blobs.
  std::erase_if(failures, [&](const GarbageEntry& failure) {
    return replaced.contains(voided_key(failure.entry->key).value_or(""));
  });
  remove_entries(remote, failures, replaced, result);
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    remove_files(remote, garbage[i].half_written, result);
    remove_blobs(remote, scopes[i], garbage[i], result);
    if (garbage[i].unused != scopes[i].unused) {
      write_unused_blobs(remote, scopes[i].folder, garbage[i].unused);
    }
  }
}

}  // namespace ci_driver::store
