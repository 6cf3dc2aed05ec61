#include "folder_steps.hpp"

#include <fmt/core.h>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/yaml/parse.hpp"

namespace ci_driver::generate {
namespace {

std::string key_prefix_of(const matrix::Folder& folder) {
  return fmt::format("matrix.cell.folders[{}]", string_literal(folder.name));
}

/// An entry of GitHub's cache cannot be replaced, so each attempt has a key of its own.
Node folder_step(Node step, std::string_view verb, const matrix::Folder& folder) {
  step["name"] = Node::of(fmt::format("{} the folder {}", verb, folder.name));
  step["with"]["key"] = Node::of(expression(key_prefix_of(folder)).text +
                                 "${{ github.run_id }}-${{ github.run_attempt }}");
  step["with"]["path"] = Node::of(folder.staging_path());
  return step;
}

}  // namespace

matrix::References<matrix::Folder> folders_of(const matrix::Matrix& matrix,
                                              const matrix::Job& job) {
  matrix::References<matrix::Folder> folders;
  for (const matrix::Folder& folder : matrix.folders) {
    if (std::ranges::any_of(matrix.cells, [&](const matrix::Cell& cell) {
          return cell.job.get() == &job && find_named(cell.folders, folder.name) != nullptr;
        })) {
      folders.emplace_back(folder);
    }
  }
  return folders;
}

void insert_folder_steps(Node& job, const matrix::Matrix& matrix,
                         const std::vector<Caller>& callers) {
  Node optional = yaml::parse_template("workflows/steps.yaml");
  Strings seen;
  std::vector<Node> restores;
  std::vector<Node> saves;
  for (const Caller& caller : callers) {
    for (const matrix::Folder& folder : folders_of(matrix, *caller.job)) {
      if (has(seen, folder.name)) {
        continue;
      }
      seen.push_back(folder.name);
      Node& restore =
          restores.emplace_back(folder_step(optional["restore-folder"], "Restore", folder));
      restore["if"] = Node::of(key_prefix_of(folder));
      restore["with"]["restore-keys"] = expression(key_prefix_of(folder));
      Node& save = saves.emplace_back(folder_step(optional["save-folder"], "Save", folder));
      save["if"] =
          expression(fmt::format("!cancelled() && {} && hashFiles({})", key_prefix_of(folder),
                                 string_literal(folder.save_request_path())));
    }
  }
  insert_steps(job, "restore-folders", restores);
  insert_steps(job, "save-folders", saves);
}

/// GitHub restores only the newest entry of a prefix. If cells shared one, the last to end would
/// wipe out what the others added.
void add_folder_keys(Json& entry, const matrix::Matrix& matrix, const matrix::Cell& cell) {
  for (const matrix::Folder& folder : cell.folders) {
    entry["folders"][folder.name] =
        fmt::format("ci-folder-{}-{:.16}-", folder.name,
                    Hasher().add("matrix", matrix.id).add("cell", cell.id).hex());
  }
}

}  // namespace ci_driver::generate
