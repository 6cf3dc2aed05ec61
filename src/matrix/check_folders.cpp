#include <set>

#include <fmt/core.h>

#include "ci_driver/matrix/step.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

/// Whether `output`, which may have wildcards, may hold `path` or lie in it.
bool may_meet(const std::string& output, const std::string& path) {
  const Strings patterns = words(output, "/");
  const Strings names = words(path, "/");
  for (std::size_t i = 0; i < std::min(patterns.size(), names.size()); ++i) {
    if (contains(patterns[i], "**")) {
      return i > 0;  // No search follows the folder's link, so `**/*.whl` finds nothing in it.
    }
    if (!matches_wildcard(patterns[i], names[i])) {
      return false;
    }
  }
  return !patterns.empty();
}

/// The cells of a local run share a workspace, so any cell's products count.
void check_folder_path(const Matrix& matrix, const Folder& folder, const LocatedString& path,
                       Diagnostics& diagnostics) {
  const auto refuse = [&](const std::string& other) {
    diagnostics.error(path.span, fmt::format("folder '{}' overlaps {}", folder.name, other),
                      "give it a path of its own, or leave 'path' out and use 'env'");
  };
  for (const Folder* other = matrix.folders.data(); other != &folder; ++other) {
    if (other->path && paths_overlap(other->path->value, path.value)) {
      refuse(fmt::format("folder '{}'", other->name));
      return;
    }
  }
  for (const Cell& cell : matrix.cells) {
    for (const std::string& product : cell.products()) {
      if (may_meet(product, path.value)) {
        refuse(fmt::format("the {} '{}' of '{}'", cell.job->is_cache() ? "path" : "output", product,
                           cell.job->name));
        return;
      }
    }
  }
}

void check_folder_variables(const Matrix& matrix, const Cell& cell, Diagnostics& diagnostics) {
  const Env env = env_of(matrix, *cell.job);
  StringMap owners;
  for (const Folder& folder : cell.folders) {
    for (const auto& [name, span] : folder.env) {
      if (const std::string& owner = owners.try_emplace(name, folder.name).first->second;
          owner != folder.name) {
        diagnostics.error(span,
                          fmt::format("'{}' needs folders '{}' and '{}', which both set {}",
                                      cell.job->name, owner, folder.name, name),
                          "need just one of them");
      } else if (const auto* variable = find_named(env, name)) {
        diagnostics.warning(variable->span,
                            fmt::format("this hides the place of folder '{}' from '{}'",
                                        folder.name, cell.job->name),
                            fmt::format("remove it: the folder sets {}", name));
      }
    }
  }
}

}  // namespace

void check_folders(const Matrix& matrix, Diagnostics& diagnostics) {
  std::set<std::string> used;
  for (const Cell& cell : matrix.cells) {
    if (cell.folders.empty()) {
      continue;
    }
    std::ranges::move(names_of(cell.folders), std::inserter(used, used.end()));
    check_folder_variables(matrix, cell, diagnostics);
    if (cell.job->is_workflow_call()) {
      diagnostics.error(cell.job->span,
                        fmt::format("'{}' calls a workflow, which cannot get folder '{}'",
                                    cell.job->name, cell.folders.front().name),
                        "remove the folder from its 'needs'");
    }
  }
  for (const Folder& folder : matrix.folders) {
    if (folder.path) {
      check_folder_path(matrix, folder, *folder.path, diagnostics);
    }
    if (!used.contains(folder.name)) {
      diagnostics.warning(folder.span, fmt::format("nothing uses folder '{}'", folder.name),
                          "name it in the 'needs' of a job or a cache");
    }
  }
}

}  // namespace ci_driver::matrix
