#include <algorithm>
#include <iterator>
#include <set>
#include <string>

#include <fmt/core.h>

#include "ci_driver/app/shell.hpp"
#include "ci_driver/base/templates.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/gpu/inventory.hpp"
#include "ci_driver/matrix/step.hpp"

// The start-up files in templates/shell/ are fixed texts. All values reach them as variables, so
// none has to be quoted for a shell, and no secret is written to a file.
namespace ci_driver::app {
namespace {

/// `$SHELL`, or else bash, or else sh.
std::string users_shell(const Project& project) {
  const StringMap& env = project.environment.variables;
  for (const std::string& name : Strings{value_or(env, "SHELL"), "bash"}) {
    if (const auto program = process::find_program(name, env, project.workspace)) {
      return *program;
    }
  }
  return "/bin/sh";
}

/// The variables that the cell sets or removes, where `env` is the cell's environment. It is a set,
/// since the start-up files would unset a variable that is named twice.
std::set<std::string> variables_of_cell(const Project& project, const matrix::Cell& cell,
                                        const StringMap& env) {
  std::set<std::string> names;
  // These lists count even where the user's own value happens to be the same.
  std::ranges::copy(gpu::visibility_variables(), std::inserter(names, names.end()));
  std::ranges::copy(names_of(env_of(project.matrix, *cell.job)), std::inserter(names, names.end()));
  if (cell.has_wheels()) {
    names.insert({"VIRTUAL_ENV", "PYTHONHOME"});
  }
  StringMap changed;
  std::ranges::set_symmetric_difference(env, project.environment.variables,
                                        std::inserter(changed, changed.end()));
  for (const auto& [name, value] : changed) {
    names.insert(name);
  }
  // An rc file cannot spell other names. PATH and the folder are put back in ways of their own.
  std::erase_if(names, [](const std::string& name) {
    return !is_word(name, "_") || is_digit(name.front()) || name == "PATH" || name == "PWD";
  });
  return names;
}

/// Copies a variable to where the start-up files look for it.
void save_variable(StringMap& env, const std::string& name) {
  const std::string copy = "CI_DRIVER_RC_SAVED_" + name;
  if (const auto found = env.find(name); found != env.end()) {
    env[copy] = found->second;
  } else {
    env.erase(copy);
  }
}

/// Writes the start-up files for `shell`, and has the command read them.
void add_startup_files(process::Command& command, std::string_view shell, const fs::path& folder) {
  const auto write = [&](std::string_view name, std::string_view prefix = "") {
    write_file(folder / fmt::format("{}{}", prefix, name),
               embedded_template(fmt::format("shell/{}", name)));
  };
  if (shell.starts_with("fish")) {
    write("init.fish");
    command.arguments.emplace_back("--init-command=source $CI_DRIVER_RC_FOLDER/init.fish");
    return;
  }
  write("restore.sh");
  if (shell.starts_with("bash")) {
    write("bashrc");
    command.arguments.insert(command.arguments.end(), {"--rcfile", folder / "bashrc"});
  } else if (shell.starts_with("zsh")) {
    write("zshenv", ".");
    write("zshrc", ".");
    save_variable(command.env, "ZDOTDIR");
    command.env["ZDOTDIR"] = folder;
  } else {
    write("shrc");
    save_variable(command.env, "ENV");
    command.env["ENV"] = "${CI_DRIVER_RC_FOLDER}/shrc";  // The shell expands it, once.
  }
}

}  // namespace

process::Command users_shell_in(const Project& project, const matrix::Cell& cell,
                                const run::PreparedCell& prepared, bool is_interactive) {
  process::Command command = prepared.command;
  command.arguments = {users_shell(project)};
  const std::string shell = fs::path(command.arguments.front()).filename();
  if (!is_interactive && !shell.starts_with("zsh") && !shell.starts_with("fish")) {
    return command;  // The others read no rc file before a script.
  }
  const std::set<std::string> names = variables_of_cell(project, cell, command.env);
  for (const std::string& name : names) {
    save_variable(command.env, name);
  }
  save_variable(command.env, "PATH");
  command.env["CI_DRIVER_RC_NAMES"] = join(Strings(names.begin(), names.end()), " ");
  command.env["CI_DRIVER_RC_DIR"] = command.dir;
  command.env["CI_DRIVER_RC_FOLDER"] = prepared.folder;
  command.env["CI_DRIVER_RC_LABEL"] = printable(cell.id);
  add_startup_files(command, shell, prepared.folder);
  return command;
}

}  // namespace ci_driver::app
