#pragma once

#include "ci_driver/base/files.hpp"

namespace ci_driver::store {

/// Removes all that lies beside a lock file, which the caller holds.
void empty_locked_folder(const fs::path& lock);
/// Likewise, and then the lock file and its folder.
void remove_locked_folder(const fs::path& lock);

}  // namespace ci_driver::store
