#include "common_files.hpp"

#include <cstdio>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ci_driver/base/log.hpp"

namespace ci_driver::gpu {
namespace {

/// The mask leaves out the sticky bit, as any waiter must be able to remove a dead one's ticket.
void add_rights_of_parent(const fs::path& path, mode_t mask) {
  struct stat own{};
  struct stat parent{};
  const Fd fd(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (::fstat(fd.get(), &own) != 0 || ::stat(path.parent_path().c_str(), &parent) != 0) {
    return;
  }
  const bool needs_group = (parent.st_mode & ~own.st_mode & S_IWGRP) != 0;
  if (needs_group && ::fchown(fd.get(), own.st_uid, parent.st_gid) != 0) {
    log::debug("{} keeps its group", path.string());
  }
  ::fchmod(fd.get(), (own.st_mode & ALLPERMS) | (parent.st_mode & mask));
}

/// It gets its rights under another name, so that no other user finds it without them.
void make_common(const fs::path& path, mode_t mask, bool (*make_draft)(char*)) {
  if (::access(path.c_str(), F_OK) == 0) {
    add_rights_of_parent(path, mask);
    return;
  }
  std::string draft = path.parent_path() / ".draft-XXXXXX";
  if (!make_draft(draft.data())) {
    return;
  }
  add_rights_of_parent(draft, mask);
  if (::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) != 0) {
    std::ignore = try_remove_tree(draft);
  }
}

}  // namespace

void make_common_folder(const fs::path& folder) {
  std::error_code reported_later;
  fs::create_directories(folder.parent_path(), reported_later);
  make_common(folder, ACCESSPERMS | S_ISGID, [](char* name) { return ::mkdtemp(name) != nullptr; });
}

void make_common_file(const fs::path& file) {
  make_common(file, DEFFILEMODE,
              [](char* name) { return static_cast<bool>(Fd(::mkostemp(name, O_CLOEXEC))); });
}

}  // namespace ci_driver::gpu
