#include "ci_driver/matrix/named_files.hpp"

#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/step.hpp"

namespace ci_driver::matrix {
namespace {

std::string normal(const fs::path& path) {
  return join(words(path.lexically_normal().native(), "/"), "/");
}

/// Any word may be a file: `cd docs && python check.py --config="$PWD/ci.toml"`.
void add_words(NamedFiles& named, std::string_view text, const std::string& dir) {
  // The workspace's placeholder is in angle brackets, which also redirect.
  const auto as_variable = [](std::string_view part) {
    return replace_all(part, Situation().workspace, "$WORKSPACE");
  };
  // A path that starts with a variable, or ends an expression, is taken to be from the root.
  const auto from_root = [](const std::string& path) {
    const bool is_based = path.starts_with('$') || path.starts_with("}}/");
    return is_based ? std::optional(path.substr(std::min(path.find('/'), path.size() - 1) + 1))
                    : std::nullopt;
  };
  Strings folders{from_root(as_variable(dir)).value_or(dir)};
  bool follows_cd = false;
  for (const std::string& word : words(as_variable(text), " \t\n'\"`;|&()<>=,@:")) {
    const auto rooted = from_root(word);
    if (std::exchange(follows_cd, word == "cd" || word == "pushd")) {
      add_unique(folders, rooted.value_or(fs::path(folders.front()) / word));
    }
    for (const std::string& folder :
         word.starts_with('-') || word.starts_with('/') ? Strings() : folders) {
      const std::string path = (folder.empty() ? "" : folder + "/") + rooted.value_or(word);
      named.paths.insert(contains(path, "./") || contains(path, "//") ? normal(path) : path);
    }
    if (rooted) {
      named.paths.insert(*rooted);
    }
  }
}

void add_stages(NamedFiles& named, const Matrix& matrix, const Cell& cell,
                const Situation& situation) {
  const expr::Context context = full_context(matrix, cell, situation);
  for (const Named<Text>& variable : env_of(matrix, cell)) {
    add_words(named, render(variable.value, context), "");
  }
  for (const Step& step : steps_of(matrix, cell)) {
    if (!step.applies(context) && !step.applies({context.names, true})) {
      continue;
    }
    const auto lists = step.each(context);
    for (const EachList& list : lists) {
      if (Patterns patterns = list.patterns(); !patterns.empty()) {
        named.patterns.push_back(std::move(patterns));
      }
    }
    for (const Item& item : combine(lists)) {
      const Invocation invocation = step.invocation(item.in(context));
      add_words(named, invocation.shell.value_or("") + " " + invocation.script, invocation.dir);
      for (const auto& [name, value] : invocation.env) {
        add_words(named, value, invocation.dir);
      }
    }
  }
}

void add_action_step(NamedFiles& named, const yaml::Node& step) {
  if (const yaml::Node* uses = step.find("uses"); uses && uses->text.starts_with("./")) {
    named.patterns.push_back({Pattern::exact(normal(uses->text), true)});
  }
  const yaml::Node* dir = step.find("working-directory");
  for (const yaml::Entry& entry : step.entries) {
    add_words(named, entry.name == "run" ? entry.value.text : "", dir ? dir->text : "");
    for (const yaml::Entry& value : entry.value.entries) {  // Of `with` and `env`.
      add_words(named, value.value.text, "");
    }
  }
}

}  // namespace

NamedFiles mentioned_files(const Matrix& matrix, const Cell& cell, Tier tier) {
  NamedFiles named;
  const Job& job = *cell.job;
  if (job.workflow) {
    named.paths.insert(normal(job.workflow->value));
    return named;
  }
  for (const ActionSteps* steps : {&job.platform->setup, &job.setup, &job.after}) {
    std::ranges::for_each(*steps, [&](const yaml::Node& step) { add_action_step(named, step); });
  }
  // What a cell reads must not depend on the change, so both ends of `changed` are tried.
  add_stages(named, matrix, cell, {tier, names_of(matrix.areas)});
  if (tier == Tier::presubmit && matrix.asks_what_changed) {
    add_stages(named, matrix, cell, {tier, {}});
  }
  return named;
}

NamedFiles named_files(const Matrix& matrix, const Cell& cell, Tier tier) {
  NamedFiles named = cell.job->cache ? NamedFiles() : mentioned_files(matrix, cell, tier);
  for (const std::string& name : cell.wheels) {
    const Wheels& wheels = *find_named(matrix.wheels, name);
    for (const Word& file : wheels.requirements.value_or(Words())) {
      named.paths.insert(normal(file.value));
    }
    if (wheels.dir) {
      named.patterns.push_back({Pattern::exact(normal(*wheels.dir), true)});
    }
  }
  return named;
}

}  // namespace ci_driver::matrix
