#include "ci_driver/matrix/named_files.hpp"

#include <array>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/requirements.hpp"
#include "ci_driver/matrix/resolve.hpp"
#include "ci_driver/matrix/shell.hpp"
#include "command_paths.hpp"

namespace ci_driver::matrix {
namespace {

void add_named_path(std::set<std::string>& into, const std::string& path) {
  if (std::string normal = path_from_root(path); !normal.empty()) {
    into.insert(std::move(normal));
  }
}

/// Finds the paths in a cell's variables and stages.
class StagesReader {
public:
  StagesReader(NamedFiles& named, NamedByScript& seen) : m_named(named), m_seen(seen) {}

  void add_cell(const ResolvedCell& cell, const Job& job) {
    add_variables(cell.env, "");
    add_texts(cell.alternatives);
    for (const ResolvedStep& step : cell.steps) {
      // What runs only after a failure has no part in a cache that is stored.
      if (!job.is_cache() || step.after_success != expr::Truth::no) {
        add_step(step, cell.env);
      }
    }
  }

  void add_command(const ResolvedCommand& command, const StringMap& cell_env) {
    const Invocation& invocation = command.invocation;
    const std::string& dir = invocation.dir;
    if (!dir.empty()) {
      add_texts({dir});
      add_variables(cell_env, dir);
    }
    add_script(invocation.shell.value_or(""), dir);
    if (language_of(invocation.shell) == Language::shell) {
      add_script(invocation.script, dir);
    } else {
      add_paths_in_text(m_named, invocation.script, dir);
    }
    add_variables(invocation.env, dir);
    for (const std::string& text : command.alternatives) {
      add_script(": " + text, dir);  // It may be an argument, and then starts with no program.
    }
  }

private:
  void add_step(const ResolvedStep& step, const StringMap& cell_env) {
    add_texts(step.alternatives);
    if (const std::optional<TestReuse>& reuse = step.test_reuse) {
      std::ranges::copy_if(std::array{reuse->covers, reuse->traces},
                           std::back_inserter(m_named.covered),
                           [](const Patterns& patterns) { return !patterns.empty(); });
    }
    const std::set<std::string> earlier_globs = m_named.globs;
    for (const ResolvedCommand& command : step.commands) {
      add_command(command, cell_env);
    }
    for (const EachList& list : step.lists) {
      if (Patterns patterns = list.patterns(); !patterns.empty()) {
        m_named.patterns.push_back(std::move(patterns));
      }
      // A pattern stands in the command for its files. It is no glob: its list may subtract.
      for (const std::string& entry : list.entries) {
        if (!earlier_globs.contains(entry)) {
          m_named.globs.erase(entry);
        }
      }
    }
  }

  void add_script(const std::string& script, const std::string& dir) {
    const auto [entry, is_new] = m_seen.try_emplace({dir, script});
    NamedFiles& found = entry->second;
    if (is_new) {
      add_paths_in_script(found, script, dir);
    }
    for (const auto set :
         {&NamedFiles::paths, &NamedFiles::files, &NamedFiles::requirements, &NamedFiles::globs}) {
      (m_named.*set).insert((found.*set).begin(), (found.*set).end());
    }
  }

  void add_variables(const StringMap& env, const std::string& dir) {
    for (const auto& [name, value] : env) {
      add_paths_in_variable(m_named, name, value, dir);
    }
  }

  void add_texts(const Strings& texts) {
    for (const std::string& text : texts) {
      add_paths_in_text(m_named, text, "");
    }
  }

  NamedFiles& m_named;
  NamedByScript& m_seen;
};

/// Finds the paths in what is handed to GitHub, which evaluates most of its expressions itself.
class ActionsReader {
public:
  ActionsReader(NamedFiles& named, expr::Context context)
      : m_named(named), m_context(std::move(context)) {
    m_context.unknown = {"github", "env",      "vars", "job",     "steps",    "runner", "params",
                         "values", "schedule", "tier", "secrets", "strategy", "needs",  "inputs"};
  }

  void add_step(const yaml::Node& step) {
    if (const yaml::Node* uses = step.find("uses"); uses && uses->text.starts_with("./")) {
      add_named_path(m_named.paths, uses->text);
    }
    const yaml::Node* folder = step.find("working-directory");
    const std::string dir = folder ? text_of(*folder) : "";
    add_paths_in_text(m_named, dir, "");
    if (const yaml::Node* run = step.find("run")) {
      add_paths_in_script(m_named, text_of(*run), dir);
    }
    add_values(step.find("with"), "");
    add_values(step.find("env"), dir);
  }

  void add_container(const yaml::Node& container) {
    for (const char* key : {"options", "volumes", "env"}) {
      add_values(container.find(key), "");
    }
  }

  void add_values(const yaml::Node* node, const std::string& dir, const std::string& name = "") {
    if (!node) {
      return;
    }
    add_paths_in_variable(m_named, name, text_of(*node), dir);
    for (const yaml::Node& item : node->items) {
      add_values(&item, dir);
    }
    for (const yaml::Entry& entry : node->entries) {
      add_values(&entry.value, dir, entry.name);
    }
  }

private:
  /// An expression that only GitHub can evaluate becomes a variable, and its literals may be paths.
  std::string text_of(const yaml::Node& node) {
    if (!contains(node.text, "${{")) {
      return node.text;
    }
    const expr::Template parsed = parse_passed_through(node.text, false);
    std::string text;
    for (const auto& [literal, expression, offset] : parsed.parts()) {
      text += literal + (expression ? value_of(*expression) : "");
    }
    return text;
  }

  std::string value_of(const expr::Expression& expression) {
    const expr::Array outcomes = expression.outcomes(m_context);
    if (expression.is_known(m_context) && !outcomes.empty()) {
      return interpolate(outcomes.front());
    }
    const auto pieces = split(expression.source(), '\'');
    for (std::size_t literal = 1; literal < pieces.size(); literal += 2) {
      add_paths_in_text(m_named, pieces[literal], "");
    }
    return "${_}";
  }

  NamedFiles& m_named;
  expr::Context m_context;
};

void add_actions(NamedFiles& named, const Cell& cell) {
  const Job& job = *cell.job;
  if (!job.is_workflow_call() && job.platform->container.is_null() && job.platform->setup.empty() &&
      job.setup.empty() && job.after().empty()) {
    return;
  }
  ActionsReader reader(named, timeless_context(cell));
  if (job.is_workflow_call()) {
    add_named_path(named.files, job.workflow_call().file.value);
    reader.add_values(&job.with(), "");
    return;
  }
  reader.add_container(job.platform->container);
  for (const ActionSteps* steps : {&job.platform->setup, &job.setup, &job.after()}) {
    for (const yaml::Node& step : *steps) {
      reader.add_step(step);
    }
  }
}

void add_stages(StagesReader reader, const Matrix& matrix, const Cell& cell, Tier tier) {
  const auto add = [&](const EvalContext& eval_context) {
    reader.add_cell(resolve(matrix, cell, full_context(matrix, cell, eval_context)), *cell.job);
  };
  const Strings all = names_of(matrix.areas);
  if ((tier == Tier::presubmit && cell.reads().has({"changed"})) || cell.reads().has({"touched"})) {
    // What a cell reads must not depend on the change. Both of its extremes serve as stand-ins.
    add(for_any_change(tier, {}));
    add(for_any_change(tier, all));
  } else {
    add({tier, all});
  }
}

/// `./pkg[extra]`, `file:pkg` or `name @ file:pkg`. A name alone is an index's package.
void add_local_package(NamedFiles& named, const std::string& requirement) {
  for (const std::string& word : words(requirement, " @;[#")) {
    if (word.starts_with("file:")) {
      add_named_path(named.paths, word.substr(word.find(':') + 1));
    } else {
      add_named_path(has(word, '/') ? named.paths : named.files, word);
    }
  }
}

void add_wheels(NamedFiles& named, const Wheels& wheels) {
  for (const LocatedString& file : wheels.requirements.value_or(LocatedStrings())) {
    add_named_path(named.requirements, file.value);
  }
  for (const std::string& package : wheels.packages) {
    add_local_package(named, package);
  }
  add_named_path(named.paths, wheels.dir.value_or(""));
  add_named_path(named.files, wheels.python.value_or(""));
}

}  // namespace

std::string path_from_root(const std::string& path) {
  if (path.starts_with('/')) {
    return "";
  }
  const bool is_normal = !path.ends_with('.') && !path.ends_with('/') && !contains(path, "./") &&
                         !contains(path, "//");
  if (is_normal) {
    return path;
  }
  const Strings parts = words(fs::path(path).lexically_normal().native(), "/");
  return parts.empty() || parts.front() == "." || parts.front() == ".." ? "" : join(parts, "/");
}

NamedFiles named_files(const Matrix& matrix, const Cell& cell, Tier tier, NamedByScript& seen) {
  NamedFiles named;
  add_actions(named, cell);
  if (!cell.job->is_workflow_call()) {
    add_stages({named, seen}, matrix, cell, tier);
  }
  for (const Wheels& wheels : matrix.wheels_of(cell)) {
    add_wheels(named, wheels);
  }
  return named;
}

NamedFiles named_by(const Invocation& invocation) {
  NamedFiles named;
  NamedByScript seen;
  StagesReader(named, seen).add_command({"", invocation}, {});
  return named;
}

NamedFiles named_by_requirements(const std::string& path, std::string_view bytes) {
  const fs::path folder = fs::path(path).parent_path();
  const Requirements requirements = parse_requirements(bytes);
  NamedFiles named;
  for (const std::string& include : requirements.includes) {
    add_named_path(named.requirements, folder / include);
  }
  for (const std::string& place : requirements.find_links) {  // pip looks beside the file first.
    add_named_path(named.paths, folder / place);
    add_named_path(named.paths, place);
  }
  for (const std::string& editable : requirements.editables) {
    add_local_package(named, editable.starts_with("file:") ? editable : "./" + editable);
  }
  for (const std::string& package : requirements.packages) {
    add_local_package(named, package);
  }
  return named;
}

}  // namespace ci_driver::matrix
