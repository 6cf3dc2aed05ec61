#pragma once

#include "chunks.hpp"
#include "ci_driver/store/remote.hpp"

// How entries and their blobs lie in a remote.
namespace ci_driver::store {

/// The remote failed, as opposed to this machine.
class RemoteError : public InfraError {
public:
  using InfraError::InfraError;
};

[[nodiscard]] std::string entries_folder(const std::string& scope_folder);
[[nodiscard]] std::string blobs_folder(const std::string& scope_folder);
[[nodiscard]] std::string entry_name(const std::string& scope, const std::string& key);
[[nodiscard]] std::string blob_name(const Entry& entry, const std::string& digest);
/// The part of a name after its last slash.
[[nodiscard]] std::string_view last_part_of(std::string_view name);

[[nodiscard]] std::vector<RemoteFile> files_below(const Remote& remote, const std::string& folder);

/// Reads an entry, and removes it if it is damaged. A damaged failure or marker stays, and is
/// returned as `unreadable_entry`. Throws an InfraError if the remote is down.
[[nodiscard]] std::optional<Entry> read_entry(const Remote& remote, const std::string& scope,
                                              const std::string& key);

/// Returns a source of the entry's blobs, which throws Damaged or a RemoteError. Both arguments
/// must outlive it.
[[nodiscard]] BlobSource blobs_in(const Remote& remote, const Entry& entry);

/// Removes a damaged entry, so that later plans do not count on it. It does nothing unless the
/// remote still holds that very entry.
void drop_if_current(const Remote& remote, const Entry& entry, const Damaged& damage);

}  // namespace ci_driver::store
