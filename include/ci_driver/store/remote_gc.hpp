#pragma once

#include "ci_driver/store/garbage.hpp"

// Collects the garbage of a remote's store. Jobs may use the remote meanwhile.
namespace ci_driver::store {

struct RemoteGcRequest {
  /// The matrix's id. Each matrix that shares a remote has its own schedule of collections, and the
  /// longest `max_age` among them counts.
  std::string project;
  Duration max_age;  ///< Of a record.
  /// Nothing is removed from any other scope.
  std::optional<std::string> only_scope = {};
  std::optional<std::uint64_t> size = {};
  /// With a limit, the collection goes on where the last one stopped. Without, it does everything.
  std::optional<Duration> time_limit = {};
  bool shows_progress = false;
};

struct RemovedEntry {
  std::string key;
  std::string scope;
  double modified = 0;  ///< Seconds since 1970.
  RemovalCause cause = RemovalCause::age;
};

struct RemoteGcResult {
  /// The time by which ages were judged: the remote's clock or this machine's, whichever is behind.
  double now = 0;
  std::vector<RemovedEntry> entries = {};
  std::size_t blobs = 0;    ///< With half-written files.
  std::uint64_t bytes = 0;  ///< Of all that was removed.
  std::size_t kept_entries = 0;
  std::uint64_t kept_bytes = 0;  ///< In the scopes that were looked at.
  Strings unreadable = {};       ///< The entries that are damaged, or a later version's.
};

/// How often records of this age are collected: daily, or after a tenth of the age if that is less.
[[nodiscard]] Duration gc_interval(Duration max_age);

/// Whether the last such collection was at least `interval` ago, or ran out of time.
[[nodiscard]] bool is_gc_due(const Remote& remote, const RemoteGcRequest& request,
                             Duration interval, double now);

/// Whether no collection of all scopes has begun for several intervals.
[[nodiscard]] bool is_gc_neglected(const Remote& remote, const RemoteGcRequest& request,
                                   double now);

/// Removes what `find_garbage` names. `now` is this machine's time. Throws an InfraError, or
/// Interrupted; the remote is sound wherever it stops.
[[nodiscard]] RemoteGcResult collect_garbage(const Remote& remote, const RemoteGcRequest& request,
                                             double now);

}  // namespace ci_driver::store
