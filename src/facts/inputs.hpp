#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/plan/tree_digest.hpp"
#include "tree.hpp"

namespace ci_driver::facts {

struct Inputs {
  Strings digests;  ///< For `plan::Facts`.
  /// Submodules, and links to anything but a file: a change of one is a change of all below it.
  std::set<std::string, std::less<>> like_folders;
  TreeLayout layout;
};

/// Tells `input_sets` where the tree's links and requirements files lead, and hashes what cells
/// read. `left_out` is given for a work tree, where files that git ignores count unless it holds
/// them. `listings`, if given, gets the names of the files, and `files` all of the tree.
[[nodiscard]] Inputs read_inputs(const matrix::Matrix& matrix, const Tree& tree,
                                 plan::InputSets& input_sets,
                                 const std::optional<Patterns>& left_out,
                                 plan::TreeListings* listings = nullptr,
                                 const plan::FileListener& listener = {},
                                 std::shared_ptr<const plan::FileTable>* files = nullptr);

/// Tells `input_sets` what `read_inputs` found in a tree, without reading anything.
void apply_layout(const TreeLayout& layout, plan::InputSets& input_sets);

/// Outside a repository: tells `input_sets` what the requirements files in `workspace` name.
void follow_requirements_on_disk(const fs::path& workspace, plan::InputSets& input_sets);

}  // namespace ci_driver::facts
