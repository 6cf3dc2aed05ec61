#pragma once

#include <optional>
#include <string>

#include "ci_driver/matrix/stage.hpp"

namespace ci_driver::matrix {

enum class Submodules { none, direct, recursive };

/// All that decides the files of a checkout. Where it comes from does not.
struct Revision {
  std::string commit;
  bool lfs = false;
  Submodules submodules = Submodules::none;

  /// Differs for each revision: `COMMIT`, or such as `COMMIT-lfs-submodules`.
  [[nodiscard]] std::string id() const;
};

/// A file with a known digest, or a checkout of a commit.
struct Asset {
  std::string name;
  Span span;
  LocatedStrings urls;  ///< Of the file, or of the repository.
  std::string sha256;
  std::string made_by;
  std::optional<Revision> revision;  ///< Only a checkout has one.

  /// Where it is put, below the workspace. Of a checkout, each cell has its own copy elsewhere.
  [[nodiscard]] std::string path() const;
};

}  // namespace ci_driver::matrix
