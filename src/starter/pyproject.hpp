#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ci_driver::starter {

/// What `init` needs to know from a `pyproject.toml`.
struct Pyproject {
  std::vector<std::string> extras = {};  ///< The names under `project.optional-dependencies`.
  bool uses_uv = false;
  std::string error = {};  ///< Why the file is not valid TOML; empty if it is.
};

[[nodiscard]] Pyproject parse_pyproject(std::string_view text);

}  // namespace ci_driver::starter
