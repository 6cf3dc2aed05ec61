#include "indexed_folders.hpp"

#include <algorithm>
#include <string>

#include <fcntl.h>

namespace ci_driver::git {

FolderListing open_listing(int root, std::string_view folder) {
  const std::string path(folder.empty() ? "." : folder.substr(0, folder.size() - 1));
  const int fd = ::openat(root, path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  return FolderListing(fd < 0 ? nullptr : ::fdopendir(fd));
}

Strings unindexed_paths(const FolderListing& listing, std::string_view folder,
                        std::vector<std::string_view> names) {
  names.insert(names.end(), {".", "..", ".git"});
  std::ranges::sort(names);
  Strings paths;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has its own listing.
  while (const dirent* child = ::readdir(listing.get())) {
    if (!std::ranges::binary_search(names, std::string_view(child->d_name))) {
      paths.push_back(std::string(folder) + child->d_name);
    }
  }
  return paths;
}

}  // namespace ci_driver::git
