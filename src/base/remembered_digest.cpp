#include "ci_driver/base/remembered_digest.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/file_stamp.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver {
namespace {

/// A note has the path of its file, and then a line with this number, the stamp and the digest.
constexpr int k_digest_note_schema = 1;
/// A smaller file is hashed about as quickly as its note is read.
constexpr off_t k_smallest_remembered = off_t{64} * 1024;

fs::path notes_folder(const fs::path& workspace) {
  return workspace / k_state_folder / "digests";
}

}  // namespace

std::string remembered_sha256(const fs::path& file, const fs::path& workspace) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0 || status.st_size < k_smallest_remembered ||
      size_or_zero(workspace / k_state_folder / ".gitignore") == 0) {
    return sha256_of_file(file);
  }
  const FileStamp stamp(status);
  const fs::path note = notes_folder(workspace) / sha256(file.native());
  const std::string heading =
      fmt::format("{}\n{} {} {} {} {} ", file.native(), k_digest_note_schema, stamp.inode,
                  stamp.size, stamp.modified, stamp.changed);
  if (const std::string noted = try_read_file(note).value_or("");
      noted.starts_with(heading) && is_hex(noted.substr(heading.size()), 64)) {
    return noted.substr(heading.size());
  }
  const bool has_settled = stamp.has_settled();
  std::string digest = sha256_of_file(file);
  try {
    if (has_settled) {
      write_file(note, heading + digest, Durability::checked_by_digest);
    }
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
  }
  return digest;
}

void forget_digests_of_missing_files(const fs::path& workspace) {
  std::error_code ignored;  // A note that stays only takes up room.
  for (const fs::path& note : fs::directory_iterator(notes_folder(workspace), ignored)) {
    const std::string noted = try_read_file(note).value_or("");
    if (!fs::exists(noted.substr(0, noted.rfind('\n')), ignored)) {
      fs::remove(note, ignored);
    }
  }
}

}  // namespace ci_driver
