#pragma once

#include "ci_driver/base/files.hpp"

// Makes files and folders that the runners of several users share. Anyone who may write to the
// parent folder may write to them, whatever the umask. These report no failure, since the first use
// will.
namespace ci_driver::gpu {

void make_common_folder(const fs::path& folder);
void make_common_file(const fs::path& file);

}  // namespace ci_driver::gpu
