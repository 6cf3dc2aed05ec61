#include "ci_driver/matrix/asset.hpp"

#include "ci_driver/base/find_files.hpp"

namespace ci_driver::matrix {

std::string Revision::id() const {
  std::string id = commit + (lfs ? "-lfs" : "");
  if (submodules != Submodules::none) {
    id += submodules == Submodules::direct ? "-submodules" : "-recursive";
  }
  return id;
}

std::string Asset::path() const {
  const fs::path folder = fs::path(k_state_folder) / "assets" / name;
  if (revision) {
    return folder / name;
  }
  // Tools go by a file's ending, so the URL's own name is kept.
  const std::string& url = urls.front().value;
  const std::string file = fs::path(url.substr(0, url.find_first_of("?#"))).filename();
  const bool usable = is_word(file, "._+-") && !file.starts_with('.');
  return folder / (usable ? file : name);
}

}  // namespace ci_driver::matrix
