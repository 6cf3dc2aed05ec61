#pragma once

#include "ci_driver/base/files.hpp"

// Files that the runners of several users share. Whoever may write to the folder around one may
// write to it too, whatever its maker's umask. Failures are left for its first use to report.
namespace ci_driver::gpu {

void make_common_folder(const fs::path& folder);
void make_common_file(const fs::path& file);

}  // namespace ci_driver::gpu
