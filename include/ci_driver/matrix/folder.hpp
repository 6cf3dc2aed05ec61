#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ci_driver/base/diagnostics.hpp"
#include "ci_driver/matrix/stage.hpp"

namespace ci_driver::matrix {

/// As much as ccache keeps by default.
inline constexpr std::uint64_t k_default_folder_size = std::uint64_t{5} << 30U;

/// An entry of `folders`: a folder that lasts between runs. It is no input, so nothing of it may
/// join a fingerprint or a cache's key.
struct Folder {
  std::string name;
  Span span;
  LocatedStrings env;                 ///< The variables that get its place.
  std::optional<LocatedString> path;  ///< Normal, and inside the workspace.
  std::uint64_t size = k_default_folder_size;

  /// Where GitHub's own cache saves and restores it, below the workspace.
  [[nodiscard]] std::string staging_path() const { return ".ci-driver/folders/" + name; }
  /// The file by which a cell asks the workflow to save `staging_path`.
  [[nodiscard]] std::string save_request_path() const {
    return ".ci-driver/folders-to-save/" + name;
  }
};

}  // namespace ci_driver::matrix
