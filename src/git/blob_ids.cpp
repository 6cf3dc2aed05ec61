#include "blob_ids.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "ci_driver/base/file_stamp.hpp"

namespace ci_driver::git {

std::string blob_id_of(git_repository* repository, const fs::path& file, const std::string& path) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, FileStamp>, std::string> known;

  const FileStamp stamp(status_of(file));
  const bool has_settled = stamp.has_settled();
  const std::pair key(file.native(), stamp);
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
