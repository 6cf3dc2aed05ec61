#include "ci_driver/inputs/trees.hpp"

#include <dirent.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"

namespace ci_driver::inputs {

bool lies_in(const fs::path& inner, const fs::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

Strings names_in(const std::string& folder) {
  Strings names;
  const Handle<DIR, ::closedir> listing(::opendir(folder.c_str()));
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      names.emplace_back(name);
    }
  }
  std::ranges::sort(names);
  return names;
}

Strings expand_places(const fs::path& workspace, const Strings& places) {
  Paths found;
  for (const std::string& place : places) {
    for (const fs::path& path : expand_path(workspace, place)) {
      found.insert(path.lexically_relative(workspace));
    }
  }
  Strings outermost;
  std::ranges::copy_if(found, std::back_inserter(outermost), [&](const std::string& path) {
    for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      if (found.contains(path.substr(0, end))) {
        return false;
      }
    }
    return true;
  });
  return outermost;
}

WritableFolder::WritableFolder(fs::path folder) : m_folder(std::move(folder)) {
  struct stat status{};
  if (::stat(m_folder.c_str(), &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU &&
      ::chmod(m_folder.c_str(), status.st_mode | S_IRWXU) == 0) {
    m_earlier_mode = status.st_mode;
  }
}

WritableFolder::~WritableFolder() {
  if (m_earlier_mode) {
    ::chmod(m_folder.c_str(), *m_earlier_mode);
  }
}

void copy_node(const fs::path& from, const fs::path& to) {
  const fs::file_status status = fs::symlink_status(from);
  if (fs::is_directory(status)) {
    fs::create_directory(to);
  } else if (fs::is_symlink(status)) {
    fs::copy_symlink(from, to);
  } else if (fs::is_regular_file(status)) {
    fs::copy_file(from, to);
    fs::last_write_time(to, fs::last_write_time(from));
  }
}

void move_tree(const fs::path& from, const fs::path& to) {
  fs::create_directories(to.parent_path());
  const WritableFolder source(from.parent_path());
  const WritableFolder target(to.parent_path());
  const fs::file_status status = fs::symlink_status(from);
  std::error_code ignored;
  if (fs::is_directory(status)) {  // Moving a folder rewrites its `..`.
    fs::permissions(from, fs::perms::owner_all, fs::perm_options::add, ignored);
  }
  if (::rename(from.c_str(), to.c_str()) != 0) {
    if (errno != EXDEV && errno != EBUSY) {
      throw InfraError("cannot move {} to {}: {}", from.string(), to.string(), errno_text());
    }
    copy_node(from, to);
    if (fs::is_directory(status)) {
      for (const std::string& name : names_in(from)) {
        move_tree(from / name, to / name);
      }
    }
    fs::remove(from, ignored);  // A mount point stays.
  }
  if (fs::is_directory(status)) {
    fs::permissions(to, status.permissions(), ignored);
  }
}

}  // namespace ci_driver::inputs
