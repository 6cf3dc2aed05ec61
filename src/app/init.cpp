#include "ci_driver/app/init.hpp"

#include "ci_driver/base/suggest.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/git/repository.hpp"
#include "project_identity.hpp"

namespace ci_driver::app {
namespace {

std::string guess_default_branch(const fs::path& workspace) {
  const auto repository = git::Repository::open(workspace);
  if (!repository) {
    return "main";
  }
  return repository->default_branch().value_or(repository->branch_of("HEAD").value_or("main"));
}

/// A file that git ignores counts too, since a generated one must not take its name.
StringMap read_all_workflows(const fs::path& folder) {
  StringMap workflows;
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, no_folder)) {
    const fs::path& path = entry.path();
    if ((path.extension() == ".yml" || path.extension() == ".yaml") && entry.is_regular_file()) {
      workflows[path.filename()] = read_input(path, "the workflow", 4 * k_mebibyte);
    }
  }
  return workflows;
}

}  // namespace

importer::Repository describe_repository(const fs::path& workspace, const std::string& matrix_file,
                                         const std::string& server_url, bool has_driver_file) {
  return {.files = facts::list_files(workspace),
          .workflows = read_all_workflows(workspace / importer::k_workflow_folder),
          .default_branch = guess_default_branch(workspace),
          .name = github_repository_of(workspace, server_url),
          .matrix_file = matrix_file,
          .has_driver_file = has_driver_file,
          .read = [workspace](const std::string& file) {
            return try_read_file(workspace / file, k_mebibyte).value_or("");
          }};
}

Strings find_workflows(const importer::Repository& repository, const fs::path& workspace,
                       const Strings& arguments) {
  Strings known;
  for (const auto& [file, text] : repository.workflows) {
    if (importer::is_hand_written(file, text)) {
      known.push_back(file);
    }
  }
  Strings files;
  for (const fs::path argument : arguments) {
    const fs::path folder = workspace / importer::k_workflow_folder;
    std::error_code missing;
    const bool is_in_folder = !argument.has_parent_path() ||
                              fs::equivalent(argument.parent_path(), folder, missing) ||
                              fs::equivalent(workspace / argument.parent_path(), folder, missing);
    if (!is_in_folder || !has(known, argument.filename())) {
      throw UserError("{} is no hand-written workflow in {}; {}", argument.native(),
                      importer::k_workflow_folder, suggest(argument.filename().native(), known));
    }
    files.push_back(argument.filename());
  }
  return files;
}

Strings write_companions(const importer::Repository& repository, const fs::path& workspace,
                         const StringMap& files) {
  Strings paths;
  for (const auto& [path, text] : files) {
    write_file(workspace / path, text);
    paths.push_back(path);
  }
  if (repository.has_driver_file) {
    const fs::path target = workspace / importer::k_driver_file;
    write_file(target, read_input("/proc/self/exe", "the program", 1024 * k_mebibyte));
    fs::permissions(target, static_cast<fs::perms>(0755));
    paths.emplace_back(importer::k_driver_file);
  }
  return paths;
}

}  // namespace ci_driver::app
