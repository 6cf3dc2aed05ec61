#include "ci_driver/base/json.hpp"
#include "stage_runner.hpp"

namespace ci_driver::run {
namespace {

/// What `after` sets and unsets, against `before`.
Json difference(const StringMap& before, const StringMap& after, const Secrets& secrets) {
  Json changes = Json::object();
  for (const auto& [name, value] : before) {
    if (!after.contains(name)) {
      changes[name] = nullptr;
    }
  }
  for (const auto& [name, value] : after) {
    if (!before.contains(name) || before.at(name) != value) {
      changes[name] = secrets.mask(value);
    }
  }
  return changes;
}

Json describe_step(const matrix::Step& step, const std::string& stem, const CellSetup& setup,
                   const StringMap& cell_env) {
  Json stage{
      {"name", join(step.names(setup.context), " / ")}, {"note", ""}, {"commands", Json::array()}};
  if (!setup.selection.includes_step(step.names(setup.context)) || !step.applies(setup.context)) {
    const bool is_for_failure =
        step.applies({setup.context.names, true}) && !step.applies(setup.context);
    stage["note"] = is_for_failure ? "runs only after a failure" : "skipped";
    return stage;
  }
  std::vector<matrix::Item> items;
  try {
    items = setup.items_of(step);
  } catch (const UserError& error) {  // An earlier stage may be what makes the files.
    stage["note"] = fmt::format("for now, {}", error.what());
    items = matrix::combine(step.each(setup.context));
  }
  for (const Task& task : tasks_of(step, items, stem, setup)) {
    const process::Command command =
        setup.command_for(task.invocation, StageFiles(setup, task.name).script());
    stage["commands"].push_back({{"dir", command.dir.string()},
                                 {"env", difference(cell_env, command.env, setup.secrets)},
                                 {"arguments", command.arguments},
                                 {"script", setup.secrets.mask(task.invocation.script)}});
  }
  return stage;
}

Json describe_cell(const Run& run, std::size_t index) {
  CellSetup setup(run, index);
  if (setup.devices && setup.cell.uses_gpu()) {
    gpu::Device leased;
    leased.vendor =
        setup.cell.platform().gpu->starts_with("gfx") ? gpu::Vendor::amd : gpu::Vendor::nvidia;
    leased.token = "<leased device>";
    setup.devices->assign(setup.cell.platform().gpus, leased);
  }
  const StringMap env = setup.command_for(Strings()).env;
  Json cell{
      {"id", setup.cell.id},
      {"env", difference(run.settings.env, env, setup.secrets)},
      {"secrets", values_of(setup.cell.job->secrets)},
      {"supplies", inputs::dry_run_environment(run.settings.services, setup.environment_order())},
      {"stages", Json::array()}};
  for (const matrix::Step& step : steps_of(run.matrix, setup.cell)) {
    const std::string stem =
        file_stem(cell["stages"].size() + 1, join(step.names(setup.context), " / "));
    cell["stages"].push_back(describe_step(step, stem, setup, env));
  }
  return cell;
}

std::string env_as_shell(const Json& changes) {
  std::string text;
  for (const auto& [name, value] : changes.items()) {
    text += value.is_null()
                ? fmt::format("unset {}\n", name)
                : fmt::format("export {}={}\n", name, shell_quote(value.get<std::string>()));
  }
  return text;
}

std::string cell_as_shell(const Json& cell) {
  std::string text = fmt::format("## {}\n{}", text_at(cell, "id"), env_as_shell(cell["env"]));
  for (const Json& secret : cell["secrets"]) {
    text += fmt::format("# {}=*** is passed on\n", secret.get<std::string>());
  }
  for (const Json& command : cell["supplies"]) {
    text += command.get<std::string>() + "\n";
  }
  for (const Json& stage : cell["stages"]) {
    const std::string note = text_at(stage, "note");
    text += fmt::format("\n# {}{}{}\n", text_at(stage, "name"), note.empty() ? "" : ": ", note);
    for (const Json& command : stage["commands"]) {
      text += fmt::format("(\ncd {}\n{}# {}, where that file is:\n{}\n)\n",
                          shell_quote(text_at(command, "dir")), env_as_shell(command["env"]),
                          shell_join(command["arguments"].get<Strings>()),
                          trim_end(text_at(command, "script")));
    }
  }
  return text;
}

}  // namespace

std::string dry_run(const Run& run, bool as_json) {
  Json cells = Json::array();
  Strings texts;
  for (const std::size_t index : run.schedule.cells) {
    cells.push_back(describe_cell(run, index));
    texts.push_back(cell_as_shell(cells.back()));
  }
  return as_json ? pretty({{"schema", 1}, {"cells", cells}}) : join(texts, "\n");
}

}  // namespace ci_driver::run
