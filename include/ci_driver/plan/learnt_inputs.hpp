#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/opened_paths.hpp"
#include "ci_driver/plan/file_table.hpp"
#include "ci_driver/plan/input_sets.hpp"

// What a cell's learnt paths stand for in a tree. `input_sets` must have been told of that tree's
// links, submodules and requirements files.
namespace ci_driver::plan {

/// Hears of what goes into a digest. A missing file and a listed folder have mode 0. The folder
/// ends in a slash, and its id is a digest of its names.
using LearntListener = std::function<void(const TreeFile&)>;

/// A digest of what `undeclared_part` leaves: the paths, the files' modes and ids, and the names in
/// the folders. Empty if it leaves nothing.
[[nodiscard]] std::string digest_of_learnt(const OpenedPaths& learnt, InputSets& input_sets,
                                           std::size_t cell, const FileTable& files,
                                           const LearntListener& listener = {});

/// `learnt` without the cell's declared inputs and `not-inputs`, and without the folders that hold
/// nothing else. `files` are the tree's, as from `facts::list_files`: a submodule ends in a slash.
[[nodiscard]] OpenedPaths undeclared_part(const OpenedPaths& learnt, InputSets& input_sets,
                                          std::size_t cell, const Strings& files);

}  // namespace ci_driver::plan
