#pragma once

#include <functional>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/pattern.hpp"

namespace ci_driver::git {

/// What to compare. `names` finds untracked files, and takes a third of the time. `contents` finds
/// the tracked files that are staged, edited or missing.
enum class Compared { names, contents, both };

/// How a work tree may differ from a commit. Paths are from the folder that is compared.
struct Tolerance {
  Patterns extra_files;
  /// Whether the submodule at a path may be an empty folder.
  std::function<bool(const std::string&)> may_lack_submodule;
};

/// Whether `folder` has the files of `commit`, unchanged, and no others, in submodules too.
/// Unlike for a `Status`, ignored files count, and so do those that a sparse checkout leaves out.
/// It stops at the first difference, and returns false if it would have to hash much. What cannot
/// be read is a `runtime_error`.
[[nodiscard]] bool is_exact_checkout(const fs::path& folder, const std::string& commit,
                                     const Tolerance& tolerance,
                                     Compared compared = Compared::both);

}  // namespace ci_driver::git
