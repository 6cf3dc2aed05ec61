#include "remote_entries.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"

namespace ci_driver::store {
namespace {

void drop_from_remote(const Remote& remote, const std::string& scope, const std::string& key,
                      const Damaged& damage) {
  log::warning("{} in {} is damaged: {}", key, remote.address(), damage.what());
  try {
    if (remote.is_writable() && !is_kept_when_damaged(key)) {
      remote.remove(entry_name(scope, key));
    }
  } catch (const InfraError& error) {
    log::warning("{}", error.what());
  }
}

}  // namespace

std::string entries_folder(const std::string& scope_folder) {
  return fmt::format("{}/{}/entries", k_version, scope_folder);
}

std::string blobs_folder(const std::string& scope_folder) {
  return fmt::format("{}/{}/blobs", k_version, scope_folder);
}

std::string entry_name(const std::string& scope, const std::string& key) {
  return fmt::format("{}/{}.json", entries_folder(path_word(scope)), path_word(key));
}

std::string blob_name(const Entry& entry, const std::string& digest) {
  return fmt::format("{}/{}", blobs_folder(path_word(entry.scope)), digest);
}

std::string_view last_part_of(std::string_view name) {
  return name.substr(name.rfind('/') + 1);
}

std::vector<RemoteFile> files_below(const Remote& remote, const std::string& folder) {
  std::vector<RemoteFile> files;
  remote.list(folder, "", [&](const RemoteFile& file) {
    files.push_back(file);
    return true;
  });
  return files;
}

std::optional<Entry> read_entry(const Remote& remote, const std::string& scope,
                                const std::string& key) {
  // It may have been damaged on the way, or be replaced by now, so it is read twice.
  for (bool is_last_try = false;; is_last_try = true) {
    try {
      const auto bytes = remote.get(entry_name(scope, key));
      auto entry = bytes ? std::optional(entry_from_json(*bytes)) : std::nullopt;
      if (entry && (entry->key != key || entry->scope != scope)) {
        throw Damaged("it is another key's or another scope's");
      }
      return entry;
    } catch (const TooNew& newer) {
      log::warning("{} in {} is passed over: {}", key, remote.address(), newer.what());
      return unreadable_entry(key, scope);
    } catch (const Damaged& damage) {
      if (is_last_try) {
        drop_from_remote(remote, scope, key, damage);
        return unreadable_entry(key, scope);
      }
    }
  }
}

BlobSource blobs_in(const Remote& remote, const Entry& entry) {
  return [&](const std::string& digest) {
    for (int attempt = 0; attempt < 2; ++attempt) {  // It may have been damaged on the way.
      try {
        if (auto blob = remote.get(blob_name(entry, digest)); blob && sha256(*blob) == digest) {
          return std::move(*blob);
        }
      } catch (const InfraError& error) {
        throw RemoteError("{}", error.what());
      }
    }
    throw Damaged("blob {:.12} is missing, or does not match its digest", digest);
  };
}

void drop_if_current(const Remote& remote, const Entry& entry, const Damaged& damage) {
  try {
    if (read_entry(remote, entry.scope, entry.key) == entry) {
      drop_from_remote(remote, entry.scope, entry.key, damage);
    }
  } catch (const InfraError& error) {
    log::warning("{}", error.what());
  }
}

}  // namespace ci_driver::store
