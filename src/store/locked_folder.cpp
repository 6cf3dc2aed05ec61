#include "locked_folder.hpp"

namespace ci_driver::store {

void empty_locked_folder(const fs::path& lock) {
  for (const fs::directory_entry& child : fs::directory_iterator(lock.parent_path())) {
    if (child.path() != lock) {
      remove_tree(child.path());
    }
  }
}

void remove_locked_folder(const fs::path& lock) {
  empty_locked_folder(lock);
  // The lock goes last: once it has gone, another process may be filling the folder again.
  fs::remove(lock);
  std::error_code refilled;
  fs::remove(lock.parent_path(), refilled);
}

}  // namespace ci_driver::store
