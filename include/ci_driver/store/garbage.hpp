#pragma once

#include <map>
#include <set>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/store/remote.hpp"

// Decides what may be removed from a remote. It reads no file and no clock. docs/store.md gives the
// rules.
namespace ci_driver::store {

/// No upload or download is taken to last longer than this.
inline constexpr Duration k_grace_period = std::chrono::days(1);

/// An entry's file in a remote, and what reading it has shown.
struct ListedEntry {
  enum class State { unread, whole, damaged, too_new };

  RemoteFile file;
  std::string key;
  State state = State::unread;
  // These are known of a whole entry alone.
  std::string scope = {};
  Strings blobs = {};
  std::string digest = {};  ///< Of the file, to tell whether it has been replaced since.
};

/// The blobs that no entry names, by digest, each with a time at which it was already unused.
using UnusedBlobs = std::map<std::string, double, std::less<>>;

/// What one scope's folder holds.
struct ScopeContents {
  std::string folder;  ///< The `path_word` of the scope.
  std::vector<ListedEntry> entries = {};
  std::vector<RemoteFile> blobs = {};
  std::vector<RemoteFile> half_written = {};
  UnusedBlobs unused = {};  ///< As the last collection saw them.
};

struct Retention {
  double now = 0;    ///< Seconds since 1970.
  Duration max_age;  ///< Of a record.
  /// Whether the caches of a pull request, or of a single run, go when all its entries are that
  /// old.
  bool empties_idle_scopes = true;
  std::optional<std::uint64_t> size = {};  ///< To which the scopes are cut down, together.
};

enum class RemovalCause { age, idle_scope, size };

struct GarbageEntry {
  const ListedEntry* entry;
  RemovalCause cause;
};

/// What becomes of one scope. The pointers refer to its ScopeContents.
struct ScopeGarbage {
  std::vector<GarbageEntry> entries = {};
  std::vector<const RemoteFile*> blobs = {};
  std::vector<const RemoteFile*> half_written = {};
  UnusedBlobs unused = {};  ///< The blobs that stay only until their grace period ends.
};

/// Returns the garbage of each of `scopes`. `passes_elsewhere` has the keys of the passes in all
/// other scopes. The caller must remove passes first, and blobs last.
[[nodiscard]] std::vector<ScopeGarbage> find_garbage(const std::vector<ScopeContents>& scopes,
                                                     const std::set<std::string>& passes_elsewhere,
                                                     const Retention& retention);

/// Whether the entry is a failure or a marker that is old enough to go. Unless there is one,
/// `find_garbage` does not look at `passes_elsewhere`.
[[nodiscard]] bool is_old_failure(const ListedEntry& entry, const Retention& retention);

}  // namespace ci_driver::store
