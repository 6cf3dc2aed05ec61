#pragma once

#include "ci_driver/base/files.hpp"

namespace ci_driver::inputs {

/// The symbolic link by which a lasting folder appears at its `path`. The files lie outside the
/// workspace, so cleaning that loses only the link.
class FolderLink {
public:
  FolderLink(fs::path path, fs::path place) : m_path(std::move(path)), m_place(std::move(place)) {}

  /// Returns false, and touches nothing, if anything of the user's is at the path.
  [[nodiscard]] bool make() const;
  /// Makes the link again if a command has removed it. What the command then wrote at the path
  /// moves into the folder. Call it only after `make` has succeeded.
  void mend() const;
  void remove() const;

private:
  [[nodiscard]] bool is_ours() const;

  fs::path m_path;
  fs::path m_place;
};

}  // namespace ci_driver::inputs
