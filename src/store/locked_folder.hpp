#pragma once

#include "ci_driver/base/files.hpp"

namespace ci_driver::store {

/// Removes all that lies beside a lock file, which the caller holds.
void empty_locked_folder(const fs::path& lock);
/// Empties the folder, and then removes the lock file and the folder itself.
void remove_locked_folder(const fs::path& lock);

}  // namespace ci_driver::store
