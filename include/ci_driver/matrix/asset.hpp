#pragma once

#include <string>

#include "ci_driver/matrix/stage.hpp"

namespace ci_driver::matrix {

struct Asset {
  std::string name;
  Span span;
  LocatedStrings urls;
  std::string sha256;
  std::string made_by;

  /// Where it is put, below the workspace.
  [[nodiscard]] std::string path() const;
};

}  // namespace ci_driver::matrix
