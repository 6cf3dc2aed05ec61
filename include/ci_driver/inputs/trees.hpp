#pragma once

#include <set>

#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

/// Walking and moving the trees that stages make, which may have links and read-only folders.
namespace ci_driver::inputs {

/// Paths relative to the workspace.
using Paths = std::set<std::string>;

/// Whether `inner` is `outer` or lies below it, by their names alone.
[[nodiscard]] bool lies_in(const fs::path& inner, const fs::path& outer);

/// The sorted names in a folder. Empty if it is no folder, or cannot be read.
[[nodiscard]] Strings names_in(const std::string& folder);

/// What is at `places` now, relative to the workspace. A place may have wildcards.
[[nodiscard]] Strings expand_places(const fs::path& workspace, const Strings& places);

/// While it lives, the folder's owner may change what is in it.
class WritableFolder {
public:
  explicit WritableFolder(fs::path folder);
  WritableFolder(const WritableFolder&) = delete;
  WritableFolder& operator=(const WritableFolder&) = delete;
  ~WritableFolder();

private:
  fs::path m_folder;
  std::optional<mode_t> m_earlier_mode;
};

/// Copies a file or a link, or makes a folder. A file keeps its mode and time.
void copy_node(const fs::path& from, const fs::path& to);

/// Like `rename` to a free name, but also between file systems. Throws.
void move_tree(const fs::path& from, const fs::path& to);

}  // namespace ci_driver::inputs
