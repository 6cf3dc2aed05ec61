#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/matrix/step.hpp"

namespace ci_driver::matrix {

/// The paths that a cell's definition names. The cell reads them even if the matrix ignores them.
/// They are from the workspace's root, are never the root itself, and need not exist.
struct NamedFiles {
  std::set<std::string> paths;         ///< Files, or folders with all that is in them.
  std::set<std::string> files;         ///< Words that cannot mean a folder, such as a program.
  std::set<std::string> requirements;  ///< Files for pip, which may name more.
  std::vector<Patterns> patterns;      ///< Of `each`.
  std::set<std::string> globs;         ///< Of a shell. They match folders too.
  std::vector<Patterns> covered;       ///< Of `covers` and `traces`.
};

/// What each script names, by its folder and its text. Many cells run the same one, and taking it
/// apart for each would be most of a plan's cost.
using NamedByScript = std::map<std::pair<std::string, std::string>, NamedFiles>;

/// What the cell's commands, variables, Actions steps and wheels name, in any step that may run.
/// It is the same for every change.
[[nodiscard]] NamedFiles named_files(const Matrix& matrix, const Cell& cell, Tier tier,
                                     NamedByScript& seen);

/// What one command and its own variables name.
[[nodiscard]] NamedFiles named_by(const Invocation& invocation);

/// What the requirements file at `path` includes, and the local packages that it installs.
[[nodiscard]] NamedFiles named_by_requirements(const std::string& path, std::string_view bytes);

/// `path` without `.`, `..` and needless slashes. Empty for the root, and outside it.
[[nodiscard]] std::string path_from_root(const std::string& path);

}  // namespace ci_driver::matrix
