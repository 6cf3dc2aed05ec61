#include "clean_copy.hpp"

#include <chrono>
#include <tuple>
#include <utility>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/git/repository.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver::app {
namespace {

constexpr std::size_t k_copy_name_digits = 16;
/// Git reads every file that is not older than its index, and some file systems round times to 2 s.
constexpr std::chrono::seconds k_age_of_files(5);

fs::path root_of_repository(const fs::path& workspace) {
  if (const auto root = git::Repository::find_root(workspace)) {
    return *root;
  }
  throw UserError("{} is in no git repository", workspace.string());
}

Fd lock_copy(const fs::path& folder) {
  fs::create_directories(folder.parent_path());
  if (auto lock = try_lock(folder.string() + ".lock")) {
    return std::move(*lock);
  }
  throw UserError("`ci-driver areas` is running on this checkout already");
}

}  // namespace

StringMap without_git_locations(StringMap variables) {
  for (const char* name :
       {"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_DIR",
        "GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_WORK_TREE"}) {
    variables.erase(name);
  }
  return variables;
}

// The path is the same each time, so that a killed call's copy is removed by the next.
CleanCopy::CleanCopy(const Project& project)
    : m_project(project),
      m_original_root(root_of_repository(project.workspace)),
      m_folder(fs::weakly_canonical(fs::absolute(project.environment.home)) / "copies" /
               sha256(project.workspace.native()).substr(0, k_copy_name_digits)),
      m_root(m_folder / m_original_root.filename()),
      m_workspace(project.workspace == m_original_root
                      ? m_root
                      : m_root / project.workspace.lexically_relative(m_original_root)),
      m_lock(lock_copy(m_folder)) {}

CleanCopy::~CleanCopy() {
  std::ignore = try_remove_tree(m_folder);
}

void CleanCopy::renew() {
  remove_tree(m_folder);
  fs::create_directories(m_folder);
  copy_repository(m_original_root, m_root);
  fs::create_directories(m_workspace);
  // A first matrix is not tracked yet.
  if (const auto& file = m_project.matrix_file; file && !fs::exists(m_workspace / *file)) {
    fs::create_directories((m_workspace / *file).parent_path());
    fs::copy_file(m_project.workspace / *file, m_workspace / *file);
  }
}

/// The copy has a repository of its own, for stages that call git. It borrows the objects.
void CleanCopy::copy_repository(const fs::path& from, const fs::path& to) const {
  git(m_folder, {"clone", "--quiet", "--shared", "--no-checkout", "--template=", "--config",
                 "remote.origin.pushurl=/dev/null", "--", from, to});
  for (const std::string& entry :
       words(output_of_git(from, {"ls-files", "-z", "-t"}), std::string_view("\0", 1))) {
    throw_if_interrupted();
    const std::string path = entry.substr(2);
    const fs::file_status status = fs::symlink_status(from / path);
    if (!fs::exists(status) && entry.starts_with('S')) {
      throw UserError("this sparse checkout lacks {}, so no job could be seen to open it",
                      printable(path));
    }
    if (!fs::exists(status) || fs::exists(fs::symlink_status(to / path))) {
      continue;  // It is deleted, or listed once for each side of a conflict.
    }
    fs::create_directories((to / path).parent_path());
    if (fs::is_symlink(status)) {
      fs::copy_symlink(from / path, to / path);
    } else if (!fs::is_directory(status)) {
      fs::copy_file(from / path, to / path);
      fs::last_write_time(to / path, fs::last_write_time(to / path) - k_age_of_files);
    } else if (fs::exists(from / path / ".git")) {
      copy_repository(from / path, to / path);
    } else {
      fs::create_directory(to / path);
    }
  }
  if (git::Repository::open(to).value().commit("HEAD")) {
    git(to, {"read-tree", "HEAD"});
  }
  git(to, {"add", "--all", "--force"});
}

void CleanCopy::git(const fs::path& folder, Strings arguments) const {
  std::ignore = output_of_git(folder, std::move(arguments));
}

std::string CleanCopy::output_of_git(const fs::path& folder, Strings arguments) const {
  arguments.insert(arguments.begin(), "git");
  process::Command command{std::move(arguments), folder,
                           without_git_locations(m_project.environment.variables)};
  std::string output;
  const process::Outcome outcome =
      process::run(command, [&](std::string_view piece) { output += piece; });
  throw_if_interrupted();
  if (!outcome.ok()) {
    throw InfraError("cannot copy the checkout, as `git {}` ended with {}: {}",
                     command.arguments[1], describe(outcome, command), printable(trim(output)));
  }
  return output;
}

}  // namespace ci_driver::app
