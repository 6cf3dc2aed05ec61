#include "ci_driver/facts/clean_checkout.hpp"

#include <algorithm>
#include <iterator>

#include "ci_driver/base/log.hpp"
#include "ci_driver/facts/own_files.hpp"
#include "ignored_files.hpp"
#include "tree.hpp"

namespace ci_driver::facts {
namespace {

/// What every run of the cell finds beside the commit's files. The cell's own products are not
/// among them, as an up-to-date one hides its sources.
Patterns found_by_every_run(const matrix::Matrix& matrix, std::size_t cell,
                            const fs::path& workspace) {
  std::vector<const matrix::Cell*> needs = with_needs(matrix, cell);
  needs.erase(needs.begin());
  Patterns files = products_of(needs);
  std::ranges::move(own_files(workspace), std::back_inserter(files));
  return files;
}

/// A runner fetches submodules only when asked, so most cells never have them.
bool does_without(const std::string& submodule, const Snapshot& snapshot,
                  const matrix::Matrix& matrix, std::size_t cell) {
  const OpenedPaths learnt = matrix.learnt_by(matrix.cells[cell]);
  const auto is_inside = [&](const std::string& path) {
    return (path + "/").starts_with(submodule + "/");
  };
  return matrix.cells[cell].job->checkout.submodules == "false" &&
         !snapshot.input_sets.reads_submodule(cell) &&
         std::ranges::none_of(learnt.files, is_inside) &&
         std::ranges::none_of(learnt.folders, is_inside);
}

}  // namespace

bool is_clean_checkout(const Snapshot& snapshot, const matrix::Matrix& matrix, std::size_t cell,
                       git::Compared compared) {
  if (!snapshot.checkout || !snapshot.checkout->head || !snapshot.checkout->edits.empty()) {
    return false;
  }
  try {
    return git::is_exact_checkout(
        snapshot.workspace, snapshot.checkout->head->id,
        {found_by_every_run(matrix, cell, snapshot.workspace),
         [&](const std::string& path) { return does_without(path, snapshot, matrix, cell); }},
        compared);
  } catch (const std::exception& error) {
    log::debug("the checkout does not count as clean: {}", error.what());
    return false;
  }
}

}  // namespace ci_driver::facts
