#pragma once

#include "ci_driver/base/find_files.hpp"

namespace ci_driver {

/// Makes ci-driver's own folder in a workspace, and has git ignore it.
inline void prepare_state_folder(const fs::path& workspace) {
  if (const fs::path ignore = workspace / k_state_folder / ".gitignore";
      size_or_zero(ignore) == 0) {
    write_file(ignore, "*\n", Durability::checked_by_digest);
  }
}

}  // namespace ci_driver
