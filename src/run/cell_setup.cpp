#include "cell_setup.hpp"

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/variables.hpp"
#include "secret_names.hpp"

namespace ci_driver::run {
namespace {

fs::path work_folder(const Settings& settings, const matrix::Cell& cell) {
  return settings.workspace / k_state_folder / "work" / slug(cell.id);
}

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

/// The list's values, then its files as a command in `folder` must name them.
Strings expand(const matrix::EachList& list, const fs::path& workspace, const fs::path& folder) {
  Strings entries;
  matrix::EachList from_root;
  for (const std::string& entry : list.entries) {
    if (!matrix::EachList::is_pattern(entry)) {
      entries.push_back(entry);
    } else if (entry.starts_with('/')) {
      std::ranges::copy(expand_path(workspace, entry), std::back_inserter(entries));
    } else {
      from_root.entries.push_back(entry);
    }
  }
  for (const std::string& file : find_files(workspace, from_root.patterns())) {
    const std::string name = (workspace / file).lexically_relative(folder);
    entries.push_back(name.starts_with('-') ? "./" + name : name);  // It must be no option.
  }
  if (entries.empty()) {
    throw UserError("'each' matches nothing: {}",
                    list.entries.empty() ? "its list is empty" : join(list.entries, ", "));
  }
  return entries;
}

}  // namespace

fs::path result_folder(const Settings& settings, const matrix::Cell& cell) {
  return settings.results / slug(cell.id);
}

std::optional<Fd> try_lock_cell(const Settings& settings, const matrix::Cell& cell) {
  return try_lock(work_folder(settings, cell) += ".lock");
}

CellSetup::CellSetup(const Run& run, std::size_t index)
    : run(run),
      settings(run.settings),
      cell(run.matrix.cells[index]),
      job(*cell.job),
      planned(run.plan.cells[index]),
      ref(run.cell(index)),
      selection(run.selection_of(index)),
      folder(result_folder(settings, cell)),
      work(work_folder(settings, cell)),
      scratch(work / "scratch"),
      venv(work / "venv"),
      context(
          full_context(run.matrix, cell,
                       {run.plan.tier, run.plan.changed_areas, settings.workspace, scratch, venv})),
      env(settings.env) {
  add_secrets(secrets, run.matrix, job, settings.env);
  for (const std::string& name : secret_names(run.matrix, settings.env)) {
    if (!has(values_of(job.secrets), name)) {
      env.erase(name);
    }
  }
  // The driver's own protocol files and matrix are no business of a stage, or of a driver in one.
  for (const char* name :
       {"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "CI_DRIVER_MATRIX"}) {
    env.erase(name);
  }
  env["CI_DRIVER_CELL"] = cell.id;
  env["CI_DRIVER_ARTIFACTS"] = folder / results::k_artifacts_folder;
  env["GITHUB_WORKSPACE"] = settings.workspace;
  // A key stands for the same build on every machine. In Actions it covers what `setup` sets.
  for (const auto& [name, value] : settings.env) {
    if (job.is_cache() && !settings.in_actions && steers_compilers(name, value)) {
      env.erase(name);
      withheld.push_back(name);
    }
  }
  if (job.is_cache()) {
    env["CI_DRIVER_CACHE_PATH"] = settings.workspace / job.cache().path.value;
  }
  if (cell.has_wheels()) {
    env["VIRTUAL_ENV"] = venv;
    env.erase("PYTHONHOME");
    path.push_back(venv / "bin");
  }
  for (const auto& variable : env_of(run.matrix, cell)) {
    env[variable.name] = matrix::render(variable.value, context);
  }
  if (!settings.no_gpu_check || !cell.uses_gpu()) {
    devices.emplace();
  }
}

std::vector<matrix::Item> CellSetup::items_of(const matrix::Step& step) const {
  std::vector<matrix::EachList> lists = step.each(context);
  const auto samples = matrix::combine(lists);
  const std::string dir =
      lists.empty() || samples.empty() ? "" : step.invocation(samples.front().in(context)).dir;
  for (matrix::EachList& list : lists) {
    list.entries = expand(list, settings.workspace, (settings.workspace / dir).lexically_normal());
  }
  return matrix::combine(lists);
}

process::Command CellSetup::command_for(const matrix::Invocation& invocation,
                                        const fs::path& script) const {
  process::Command command{shell_arguments(invocation.shell, script), settings.workspace, env};
  if (!invocation.dir.empty()) {
    command.dir /= invocation.dir;
  }
  command.locks = locks;
  command.env["PWD"] = command.dir;
  for (const auto& [name, value] : invocation.env) {
    command.env[name] = value;
  }
  if (!path.empty()) {
    command.env["PATH"] =
        join(path, ":") + ":" + value_or(command.env, "PATH", "/usr/local/bin:/usr/bin:/bin");
  }
  if (devices) {
    gpu::set_visible_devices(command.env, *devices);
  }
  return command;
}

process::Command CellSetup::command_for(Strings arguments) const {
  process::Command command = command_for(matrix::Invocation(), {});
  command.arguments = std::move(arguments);
  return command;
}

inputs::EnvironmentOrder CellSetup::environment_order() const {
  return {run.matrix, cell, settings.workspace, venv, env, run.plan.resolved_wheels};
}

}  // namespace ci_driver::run
