#include "cell_environment.hpp"
#include "cell_state.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/matrix/secret_variables.hpp"
#include "narrowing.hpp"
#include "secret_names.hpp"
#include "stage_files.hpp"
#include "task.hpp"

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

/// Stands for the GPUs that a cell would lease.
gpu::Lease placeholder_lease(const matrix::Platform& platform) {
  gpu::Device device;
  device.vendor = platform.gpu->starts_with("gfx") ? gpu::Vendor::amd : gpu::Vendor::nvidia;
  device.token = "<leased device>";
  return {std::vector(platform.gpus, device), {}};
}

/// Describes what one cell would run, from the same paths, environment and tasks as a real run.
class CellPreview {
public:
  CellPreview(const Run& run, std::size_t index)
      : m_run(run),
        m_cell(run.matrix.cells[index]),
        m_choice(run.choice_of(index)),
        m_paths(run.settings, m_cell),
        m_context(context_of(run, m_cell, m_paths)),
        m_environment(run, m_cell, m_paths),
        m_state(run, run.cell(index), m_paths, m_environment, m_secrets),
        m_goes_on(m_state.take_up()) {
    add_secrets(m_secrets, run.matrix, *m_cell.job, run.settings.env);
    m_environment.keep_stand_ins();
    if (m_cell.uses_gpu()) {
      m_environment.use_gpus(placeholder_lease(m_cell.platform()));
    }
  }

  [[nodiscard]] Json describe() const {
    const StringMap env = m_environment.command_for(Strings()).env;
    const inputs::VenvRequest venv = venv_request(m_run, m_cell, m_paths, m_environment);
    Strings passed_on = values_of(m_cell.job->secrets);
    const Strings for_env = secrets_read_by_env(m_cell);
    std::erase_if(passed_on, [&](const std::string& name) { return has(for_env, name); });
    Json cell{{"id", m_cell.id},
              {"env", difference(m_run.settings.env, env, m_secrets)},
              {"secrets", passed_on},
              {"supplies",
               m_goes_on ? Strings() : inputs::dry_run_environment(m_run.settings.services, venv)},
              {"stages", Json::array()}};
    for (const matrix::Step& step : steps_of(m_run.matrix, m_cell)) {
      cell["stages"].push_back(describe_step(step, cell["stages"].size() + 1, env));
    }
    return cell;
  }

private:
  [[nodiscard]] Json describe_step(const matrix::Step& step, std::size_t number,
                                   const StringMap& cell_env) const {
    const Strings names = step.names(m_context);
    Json stage{{"name", join(names, " / ")}, {"note", ""}, {"commands", Json::array()}};
    const StepCourse& course = m_state.course_of(number - 1);
    if (course.runs == StepCourse::Runs::no) {
      stage["note"] = course.is_replayed ? "it ran in an earlier run" : "skipped";
      return stage;
    }
    if (!step.applies(m_context)) {
      const bool is_for_failure = step.applies(m_context.with_failed(true));
      stage["note"] = is_for_failure ? "runs only after a failure" : "skipped";
      return stage;
    }
    const std::string stem = file_stem(number, join(names, " / "));
    std::vector<Task> tasks;
    try {
      tasks = resolve_tasks(step, m_context, m_paths, stem);
    } catch (const UserError& error) {  // An earlier stage may be what makes the files.
      stage["note"] = fmt::format("for now, {}", error.what());
      tasks = resolve_tasks(step, m_context, m_paths, stem, FilePatterns::kept);
    }
    if (course.runs == StepCourse::Runs::chosen_tests) {
      tasks = narrow(std::move(tasks), m_choice->stages.at(number - 1), m_choice->deals_patterns);
      stage["note"] = "only the chosen tests";
    }
    for (const Task& task : tasks) {
      const process::Command command =
          m_environment.command_for(task.invocation, StageFiles(m_paths, task.name).script());
      stage["commands"].push_back({{"dir", command.dir.string()},
                                   {"env", difference(cell_env, command.env, m_secrets)},
                                   {"arguments", command.arguments},
                                   {"script", m_secrets.mask(task.invocation.script)}});
    }
    return stage;
  }

  const Run& m_run;
  const matrix::Cell& m_cell;
  const CellChoice* m_choice;
  CellPaths m_paths;
  expr::Context m_context;
  CellEnvironment m_environment;
  Secrets m_secrets;
  CellState m_state;
  bool m_goes_on;
};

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
    cells.push_back(CellPreview(run, index).describe());
    texts.push_back(cell_as_shell(cells.back()));
  }
  return as_json ? pretty({{"schema", 1}, {"cells", cells}}) : join(texts, "\n");
}

}  // namespace ci_driver::run
