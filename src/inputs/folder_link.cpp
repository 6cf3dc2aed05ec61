#include "ci_driver/inputs/folder_link.hpp"

#include <unistd.h>

#include "ci_driver/inputs/trees.hpp"

namespace ci_driver::inputs {
namespace {

bool is_real_folder(const fs::path& path) {
  return S_ISDIR(status_of(path).st_mode);
}

void move_into_folder(const fs::path& from, const fs::path& to) {
  for (const std::string& name : names_in(from)) {
    if (is_real_folder(from / name) && is_real_folder(to / name)) {
      move_into_folder(from / name, to / name);
    } else {
      remove_tree(to / name);
      move_tree(from / name, to / name);
    }
  }
  fs::remove(from);
}

}  // namespace

/// A killed run leaves its link behind, which may lead to another place or another store.
bool FolderLink::is_ours() const {
  std::error_code no_link;
  const fs::path above = fs::read_symlink(m_path, no_link).parent_path();
  const fs::path ours = m_place.parent_path();
  return is_hex(above.filename().native(), ours.filename().native().size()) &&
         above.parent_path().filename() == ours.parent_path().filename();
}

bool FolderLink::make() const {
  std::error_code error;
  if (fs::read_symlink(m_path, error) == m_place) {
    return true;
  }
  remove();
  ::rmdir(m_path.c_str());
  fs::create_directories(m_path.parent_path(), error);
  fs::create_symlink(m_place, m_path, error);
  return fs::read_symlink(m_path, error) == m_place;  // Another cell may just have made it.
}

void FolderLink::mend() const {
  fs::create_directories(m_place);
  if (is_real_folder(m_path)) {
    move_into_folder(m_path, m_place);
  }
  std::ignore = make();
}

void FolderLink::remove() const {
  if (is_ours()) {
    fs::remove(m_path);
  }
}

}  // namespace ci_driver::inputs
