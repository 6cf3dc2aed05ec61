#include "blob_ids.hpp"

#include <map>
#include <mutex>
#include <tuple>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/file_status.hpp"

namespace ci_driver::git {
namespace {

/// Files' times go in ticks of up to this long, and a second write within one leaves no trace.
constexpr double k_longest_tick = 2;

}  // namespace

std::string blob_id_of(git_repository* repository, const fs::path& file, const std::string& path) {
  static std::mutex mutex;
  static std::map<std::tuple<std::string, ino_t, std::int64_t>, std::string> known;

  const struct stat status = status_of(file);
  const std::int64_t changed = nanoseconds(status.st_ctim);
  const bool has_settled = changed < nanoseconds_at_least(seconds_since_1970() - k_longest_tick);
  const std::tuple key(file.native(), status.st_ino, changed);
  if (const std::scoped_lock lock(mutex); known.contains(key)) {
    return known.at(key);
  }
  git_oid id;
  check(git_repository_hashfile(&id, repository, file.c_str(), GIT_OBJECT_BLOB, path.c_str()),
        "hash " + path);
  std::string bytes(bytes_of(id));
  if (has_settled) {
    const std::scoped_lock lock(mutex);
    known.emplace(key, bytes);
  }
  return bytes;
}

}  // namespace ci_driver::git
