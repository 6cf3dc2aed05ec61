#include "scope_listing.hpp"

#include <mutex>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/http/transfer.hpp"
#include "gc_notes.hpp"
#include "remote_entries.hpp"

namespace ci_driver::store {
namespace {

/// The key in the name of an entry's file, as a `path_word`; or nothing for any other file.
std::optional<std::string> key_in_name(const std::string& folder, std::string_view name) {
  constexpr std::string_view extension = ".json";
  name.remove_prefix(entries_folder(folder).size() + 1);
  if (!name.ends_with(extension) || has(name, '/')) {
    return std::nullopt;
  }
  return std::string(name.substr(0, name.size() - extension.size()));
}

}  // namespace

Strings list_scope_folders(const Remote& remote) {
  Strings folders = remote.list_folders(k_version);
  std::erase_if(folders, [](const std::string& folder) {
    return folder != k_local_scope && !folder.starts_with("branch.") &&
           !folder.starts_with("pull.") && !folder.starts_with("run.");
  });
  return folders;
}

ScopeContents list_scope(const Remote& remote, const std::string& folder) {
  ScopeContents scope{.folder = folder, .unused = read_unused_blobs(remote, folder)};
  // Blobs come first. An entry that is saved meanwhile is then seen, if its blobs are.
  scope.blobs = files_below(remote, blobs_folder(folder));
  std::erase_if(scope.blobs, [&](const RemoteFile& file) {
    return !is_hex(std::string_view(file.name).substr(blobs_folder(folder).size() + 1), 64);
  });
  for (RemoteFile& file : files_below(remote, entries_folder(folder))) {
    if (auto key = key_in_name(folder, file.name)) {
      scope.entries.push_back({std::move(file), std::move(*key)});
    }
  }
  for (const std::string& place : {blobs_folder(folder), entries_folder(folder)}) {
    std::ranges::move(remote.list_half_written(place), std::back_inserter(scope.half_written));
  }
  return scope;
}

void read_listed_entry(const Remote& remote, ListedEntry& entry) {
  // It may have been damaged on the way, so it is read twice.
  for (int tries = 0; tries < 2; ++tries) {
    try {
      const auto bytes = remote.get(entry.file.name);
      if (!bytes) {
        return;
      }
      const Entry content = entry_from_json(*bytes);
      if (entry_name(content.scope, content.key) != entry.file.name) {
        throw Damaged("it is another key's or another scope's");
      }
      entry.state = ListedEntry::State::whole;
      entry.key = content.key;
      entry.scope = content.scope;
      entry.blobs = content.blobs();
      entry.digest = sha256(*bytes);
      return;
    } catch (const TooNew&) {
      entry.state = ListedEntry::State::too_new;
      return;
    } catch (const Damaged&) {
      entry.state = ListedEntry::State::damaged;
    }
  }
}

std::set<std::string> list_passes(const Remote& remote, const Strings& folders) {
  std::set<std::string> passes;
  std::mutex mutex;
  in_parallel(folders.size(), http::k_connections, [&](std::size_t i) {
    const std::string entries = entries_folder(folders[i]);
    const std::string start = fmt::format("{}/{}", entries, k_pass_prefix);
    remote.list(entries, start, [&](const RemoteFile& file) {
      const auto key = key_in_name(folders[i], file.name);
      if (key && is_voidable(*key)) {
        const std::scoped_lock lock(mutex);
        passes.insert(*key);
      }
      return file.name.starts_with(start);
    });
  });
  return passes;
}

}  // namespace ci_driver::store
