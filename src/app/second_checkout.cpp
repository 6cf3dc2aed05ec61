#include "second_checkout.hpp"

#include <tuple>
#include <utility>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/git/repository.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver::app {
namespace {

constexpr std::size_t k_copy_name_digits = 16;

fs::path root_of_repository(const fs::path& workspace) {
  if (const auto root = git::Repository::find_root(workspace)) {
    return *root;
  }
  throw UserError("{} is in no git repository", workspace.string());
}

Fd lock_copy(const fs::path& folder, std::string_view command) {
  fs::create_directories(folder.parent_path());
  if (auto lock = try_lock(folder.string() + ".lock")) {
    return std::move(*lock);
  }
  throw UserError("`ci-driver {}` is running on this checkout already", command);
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

// The path is the same each time, so that a killed call's checkout is removed by the next.
SecondCheckout::SecondCheckout(const Project& project, std::string_view command)
    : m_variables(without_git_locations(project.environment.variables)),
      m_original_root(root_of_repository(project.workspace)),
      m_folder(fs::weakly_canonical(fs::absolute(project.environment.home)) / "copies" /
               fmt::format("{:.{}}-{}", sha256(project.workspace.native()), k_copy_name_digits,
                           command)),
      m_root(m_folder / m_original_root.filename()),
      m_workspace(project.workspace == m_original_root
                      ? m_root
                      : m_root / project.workspace.lexically_relative(m_original_root)),
      m_lock(lock_copy(m_folder, command)) {}

SecondCheckout::~SecondCheckout() {
  std::ignore = try_remove_tree(m_folder);
}

void SecondCheckout::clear() const {
  remove_tree(m_folder);
  fs::create_directories(m_folder);
}

void SecondCheckout::clone(const fs::path& from, const fs::path& to) const {
  git(m_folder, {"clone", "--quiet", "--shared", "--no-checkout", "--template=", "--config",
                 "remote.origin.pushurl=/dev/null", "--", from, to});
}

void SecondCheckout::git(const fs::path& folder, Strings arguments) const {
  std::ignore = output_of_git(folder, std::move(arguments));
}

std::string SecondCheckout::output_of_git(const fs::path& folder, Strings arguments) const {
  arguments.insert(arguments.begin(), "git");
  process::Command command{std::move(arguments), folder, m_variables};
  std::string output;
  const process::Outcome outcome =
      process::run(command, [&](std::string_view piece) { output += piece; });
  throw_if_interrupted();
  if (!outcome.ok()) {
    throw InfraError("cannot copy the checkout, as `{}` ended with {}: {}",
                     shell_join(command.arguments), describe(outcome, command),
                     printable(trim(output)));
  }
  return output;
}

}  // namespace ci_driver::app
