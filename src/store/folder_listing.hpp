#pragma once

#include "ci_driver/store/remote.hpp"

// Lists a folder on a share as a bucket would be listed. A folder that is not there is empty.
namespace ci_driver::store {

/// How many files are handled in one call to the share, which costs a thread.
inline constexpr std::size_t k_files_per_call = 64;

/// `Remote::list` for the folder `root`. It leaves out the files that are still being written.
void visit_files_below(const fs::path& root, const std::string& folder, const std::string& after,
                       const Remote::Visitor& visit);

/// `Remote::list_folders` for a path.
[[nodiscard]] Strings folders_in(const fs::path& folder);

/// `Remote::list_half_written` for the folder `root`.
[[nodiscard]] std::vector<RemoteFile> half_written_files_in(const fs::path& root,
                                                            const std::string& folder);

}  // namespace ci_driver::store
