#pragma once

#include <string_view>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::matrix {

/// What one of pip's requirements files names, each as it is written.
struct Requirements {
  Strings packages;  ///< Names with versions, paths and URLs, without their markers.
  Strings editables;
  Strings includes;  ///< Of `-r` and `-c`. A path starts from the including file's folder.
  Strings find_links;
  Strings indexes;
  /// Whether a line has a `${NAME}`, which pip takes from its environment.
  bool has_variables = false;
};

/// Reads a file's bytes as pip does. What pip would refuse is left for pip to report.
[[nodiscard]] Requirements parse_requirements(std::string_view bytes);

}  // namespace ci_driver::matrix
