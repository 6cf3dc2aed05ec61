#pragma once

#include "chunks.hpp"
#include "ci_driver/store/remote.hpp"

// How entries and their blobs lie in a remote.
namespace ci_driver::store {

/// A fault of the remote, and so not of this machine.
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

/// A damaged entry is dropped; but for one that voids a pass, it gives `unreadable_entry`. Throws a
/// Fault if the remote is down.
[[nodiscard]] std::optional<Entry> read_entry(const Remote& remote, const std::string& scope,
                                              const std::string& key);

/// The source throws Damaged or a RemoteError. It refers to both arguments.
[[nodiscard]] BlobSource blobs_in(const Remote& remote, const Entry& entry);

/// Removes a damaged entry, or every later plan would count on it again. One that has since been
/// replaced, or was never the remote's, says nothing about what the remote holds now.
void drop_if_current(const Remote& remote, const Entry& entry, const Damaged& damage);

}  // namespace ci_driver::store
