#pragma once

#include "ci_driver/store/remote_gc.hpp"

// The small files that a collection leaves in a remote for the next one. A missing or damaged one
// only delays a removal, or brings a collection forward.
namespace ci_driver::store {

/// Records when a project's last collection started, for all scopes or for one, to tell when the
/// next is due.
struct GcStamp {
  double started = 0;  ///< Seconds since 1970.
  Duration max_age = {};
  std::string first_scope = {};  ///< The folder at which the next one starts.
  bool ran_out_of_time = false;
};

[[nodiscard]] std::string stamp_name(const std::string& project,
                                     const std::optional<std::string>& only_scope);
/// Whether a stamp's `max_age` is the default branch's or a local user's, which no pull request can
/// edit.
[[nodiscard]] bool has_trusted_age(std::string_view name);
[[nodiscard]] std::vector<RemoteFile> list_stamps(const Remote& remote);
[[nodiscard]] std::optional<GcStamp> read_stamp(const Remote& remote, const std::string& name);
void write_stamp(const Remote& remote, const std::string& name, const GcStamp& stamp);

[[nodiscard]] UnusedBlobs read_unused_blobs(const Remote& remote, const std::string& scope_folder);
void write_unused_blobs(const Remote& remote, const std::string& scope_folder,
                        const UnusedBlobs& unused);

}  // namespace ci_driver::store
