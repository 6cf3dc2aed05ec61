#include "cell_environment.hpp"

#include "ci_driver/base/variables.hpp"
#include "ci_driver/matrix/secret_variables.hpp"
#include "secret_names.hpp"
#include "task.hpp"

namespace ci_driver::run {
namespace {

Strings shell_arguments(const std::optional<std::string>& shell, const fs::path& script) {
  const StringMap known{
      {"bash", "bash --noprofile --norc -eo pipefail"}, {"sh", "sh -e"}, {"python", "python3"}};
  const std::string given = shell.value_or("bash");
  Strings arguments = words(value_or(known, given, given));
  if (!contains(given, "{0}")) {
    arguments.emplace_back("{0}");
  }
  for (std::string& argument : arguments) {
    argument = replace_all(argument, "{0}", script.native());
  }
  return arguments;
}

std::string output_variable(std::string name) {
  for (char& c : name) {
    c = is_letter(c) || is_digit(c) ? static_cast<char>(std::toupper(c)) : '_';
  }
  return "CI_DRIVER_OUTPUT_" + name;
}

/// A job may list one secret in two spellings, of which a local caller sets only one.
expr::Value secrets_context(const matrix::Cell& cell, const StringMap& env) {
  StringMap values;
  for (const std::string& name : secrets_read_by_env(cell)) {
    if (std::string& value = values[lower_ascii(name)]; value.empty()) {
      value = value_or(env, name);
    }
  }
  return expr::Object(values.begin(), values.end());
}

}  // namespace

void Exports::add(Exports later) {
  later.variables.merge(variables);
  variables = std::move(later.variables);
  later.outputs.merge(outputs);
  outputs = std::move(later.outputs);
  std::ranges::move(later.folders, std::back_inserter(folders));
}

CellEnvironment::CellEnvironment(const Run& run, const matrix::Cell& cell, const CellPaths& paths)
    : m_matrix(run.matrix),
      m_cell(cell),
      m_context(context_of(run, cell, paths)),
      m_workspace(paths.workspace),
      m_variables(run.settings.env),
      m_secrets(secrets_context(cell, run.settings.env)),
      m_restricts_gpus(cell.uses_gpu() ? !run.settings.no_gpu_check : !cell.has_unmanaged_gpus()) {
  drop_what_stages_must_not_see(run, *cell.job);
  m_variables["CI_DRIVER_CELL"] = cell.id;
  m_variables["CI_DRIVER_ARTIFACTS"] = paths.result / results::k_artifacts_folder;
  m_variables["GITHUB_WORKSPACE"] = paths.workspace;
  if (std::string& temp = m_variables["RUNNER_TEMP"]; temp.empty()) {
    temp = paths.runner_temp;
  }
  if (cell.job->is_cache()) {
    m_variables["CI_DRIVER_CACHE_PATH"] = paths.workspace / cell.job->cache().path.value;
  }
  if (cell.has_wheels()) {
    m_variables["VIRTUAL_ENV"] = paths.venv;
    m_variables.erase("PYTHONHOME");
    m_path.push_back(paths.venv / "bin");
  }
  for (const matrix::Folder& folder : cell.folders) {
    for (const matrix::LocatedString& name : folder.env) {
      m_variables[name.value] = paths.folders.at(folder.name);
      if (name.value == "CCACHE_DIR") {
        // Otherwise its table of this machine's inodes makes the folder change in every run.
        m_variables.try_emplace("CCACHE_TEMPDIR", paths.work / "ccache");
      }
    }
  }
  for (const auto& [name, span, text] : env_of(m_matrix, *cell.job)) {
    const bool is_late = cell.reads_late_values && !text.value.is_known(m_context);
    m_variables[name] =
        is_late ? text.value.source() : matrix::render_without_secrets(text, m_context);
  }
  std::ranges::copy_if(cell.job->env, std::back_inserter(m_secret_env), matrix::reads_secrets,
                       &matrix::Env::value_type::value);
}

void CellEnvironment::add_needs(const std::map<std::size_t, matrix::Ended>& endings) {
  if (!m_cell.reads_late_values) {
    return;
  }
  matrix::add_needs(m_matrix, m_cell, endings, m_context);
  for (const auto& [name, span, text] : env_of(m_matrix, *m_cell.job)) {
    m_variables[name] = matrix::render_without_secrets(text, m_context);
  }
}

void CellEnvironment::drop_what_stages_must_not_see(const Run& run, const matrix::Job& job) {
  const Strings for_env = secrets_read_by_env(m_cell);
  for (const std::string& name : secret_names(run.matrix, run.settings.env)) {
    if (!has(values_of(job.secrets), name) || has(for_env, name)) {
      m_variables.erase(name);
    }
  }
  // The driver's own protocol files and matrix are no business of a stage, or of a driver in one.
  for (const char* name :
       {"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "CI_DRIVER_MATRIX"}) {
    m_variables.erase(name);
  }
  // An inherited list of tests would have a whole run pass on a few, and a dry run on none.
  for (const char* name :
       {k_tests_variable, matrix::k_select_variable, "CI_DRIVER_DRY_RUN", "CI_DRIVER_NOTES"}) {
    m_variables.erase(name);
  }
  // A key stands for the same build on every machine. In Actions it covers what `setup` sets.
  if (job.is_cache() && run.settings.context().inherits_user_variables) {
    for (const auto& [name, value] : run.settings.env) {
      if (steers_compilers(name, value)) {
        m_variables.erase(name);
        m_withheld.push_back(name);
      }
    }
  }
}

process::Command CellEnvironment::command_for(const matrix::Invocation& invocation,
                                              const fs::path& script) const {
  process::Command command{shell_arguments(invocation.shell, script), m_workspace, m_variables};
  // A shell prints `PWD` as it gets it, so that has no `.` and no final slash.
  for (const fs::path& name : fs::path(invocation.dir)) {
    command.dir = name.empty() || name == "." ? command.dir : command.dir / name;
  }
  command.locks = m_gpu_locks;
  command.env["PWD"] = command.dir;
  for (const auto& [name, value] : invocation.env) {
    command.env[name] = value;
  }
  add_secret_variables(invocation, command.env);
  if (!m_path.empty()) {
    command.env["PATH"] =
        join(m_path, ":") + ":" + value_or(command.env, "PATH", "/usr/local/bin:/usr/bin:/bin");
  }
  if (m_restricts_gpus) {
    gpu::set_visible_devices(command.env, m_gpus);
  }
  return command;
}

void CellEnvironment::add_secret_variables(const matrix::Invocation& invocation,
                                           StringMap& env) const {
  if (!m_secrets) {
    return;
  }
  for (const auto& [name, span, text] : m_secret_env) {
    if (!invocation.env.contains(name)) {
      env[name] = matrix::render_with_secrets(text, m_context, *m_secrets);
    }
  }
  for (const auto& [name, text, context] : invocation.secret_env) {
    env[name] = matrix::render_with_secrets(*text, context, *m_secrets);
  }
}

process::Command CellEnvironment::command_for(Strings arguments) const {
  process::Command command = command_for(matrix::Invocation(), {});
  command.arguments = std::move(arguments);
  return command;
}

void CellEnvironment::apply(const Exports& exports) {
  for (const auto& [name, value] : exports.variables) {
    m_variables[name] = value;
  }
  std::erase_if(m_secret_env,
                [&](const auto& variable) { return exports.variables.contains(variable.name); });
  m_path.insert(m_path.begin(), exports.folders.rbegin(), exports.folders.rend());
  export_outputs(exports.outputs);
}

/// Linux starts no program with a variable of over 128 KiB, or as a rule with over 2 MiB in all. An
/// output that would bring the variables half way to either is left out.
void CellEnvironment::export_outputs(const StringMap& outputs) {
  const auto size_of = [](const std::string& name, const std::string& value) {
    return name.size() + value.size() + 2 + sizeof(char*);
  };
  for (const auto& [name, value] : outputs) {
    m_variables.erase(output_variable(name));
  }
  std::size_t used = 0;
  for (const auto& [name, value] : m_variables) {
    used += size_of(name, value);
  }
  for (const auto& [name, value] : outputs) {
    const std::string variable = output_variable(name);
    if (value.size() < k_mebibyte / 16 && used + size_of(variable, value) <= k_mebibyte) {
      used += size_of(variable, value);
      m_variables[variable] = value;
    }
  }
}

void CellEnvironment::use_gpus(const gpu::Lease& lease) {
  m_gpus = lease.devices;
  std::ranges::transform(lease.locks, std::back_inserter(m_gpu_locks), &Fd::get);
}

inputs::VenvRequest venv_request(const Run& run, const matrix::Cell& cell, const CellPaths& paths,
                                 const CellEnvironment& environment) {
  return {run.matrix,
          cell,
          paths.workspace,
          paths.venv,
          environment.variables(),
          run.plan.resolved_wheels};
}

}  // namespace ci_driver::run
