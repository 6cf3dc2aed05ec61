#include "named_files.hpp"

#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/step.hpp"

namespace ci_driver::plan {
namespace {

std::string normal(const fs::path& path) {
  return join(words(path.lexically_normal().native(), "/"), "/");
}

/// Any word of a command may be a file: `python docs/check.py --config=ci.toml`.
void add_words(NamedFiles& named, const matrix::Invocation& invocation,
               const std::string& workspace) {
  // The workspace's placeholder is in angle brackets, which also redirect.
  constexpr std::string_view root = "\x01/";
  const auto marked = [&](std::string_view text) {
    return replace_all(text, workspace, root.substr(0, 1));
  };
  std::string text = invocation.script;
  for (const auto& [name, value] : invocation.env) {
    text += " " + value;
  }
  const std::string folder = invocation.dir.empty() ? "" : marked(invocation.dir) + "/";
  for (const std::string& word : words(marked(text), " \t\n'\"`;|&()<>=,@:")) {
    std::string path = word.starts_with(root) ? word : folder + word;
    path.erase(0, path.starts_with(root) ? root.size() : 0);
    if (!word.starts_with('/') && !path.starts_with('/') && !path.starts_with('-')) {
      named.paths.insert(contains(path, "./") || contains(path, "//") ? normal(path)
                                                                      : std::move(path));
    }
  }
}

void add_steps(NamedFiles& named, const matrix::Matrix& matrix, const matrix::Cell& cell,
               const matrix::Situation& situation) {
  const expr::Context context = full_context(matrix, cell, situation);
  for (const matrix::Step& step : steps_of(matrix, cell)) {
    if (!step.applies(context) && !step.applies({context.names, true})) {
      continue;
    }
    const auto lists = step.each(context);
    for (const matrix::EachList& list : lists) {
      if (Patterns patterns = list.patterns(); !patterns.empty()) {
        named.patterns.push_back(std::move(patterns));
      }
    }
    for (const matrix::Item& item : matrix::combine(lists)) {
      add_words(named, step.invocation(item.in(context)), situation.workspace);
    }
  }
}

}  // namespace

NamedFiles named_files(const matrix::Matrix& matrix, const matrix::Cell& cell, matrix::Tier tier) {
  NamedFiles named;
  for (const std::string& name : cell.wheels) {
    const matrix::Wheels& wheels = *find_named(matrix.wheels, name);
    for (const matrix::Word& file : wheels.requirements.value_or(matrix::Words())) {
      named.paths.insert(normal(file.value));
    }
    if (wheels.dir) {
      named.patterns.push_back({Pattern::exact(normal(*wheels.dir), true)});
    }
  }
  const matrix::Job& job = *cell.job;
  if (job.cache) {
    return named;
  }
  if (job.workflow) {
    named.paths.insert(normal(job.workflow->value));
  }
  for (const matrix::ActionSteps* steps : {&job.platform->setup, &job.setup, &job.after}) {
    for (const yaml::Node& step : *steps) {
      if (const yaml::Node* uses = step.find("uses"); uses && uses->text.starts_with("./")) {
        named.patterns.push_back({Pattern::exact(normal(uses->text), true)});
      }
    }
  }
  // What a cell reads must not depend on the change, so both ends of `changed` are tried.
  add_steps(named, matrix, cell, {tier, names_of(matrix.areas)});
  if (tier == matrix::Tier::presubmit && !matrix.areas.empty()) {
    add_steps(named, matrix, cell, {tier, {}});
  }
  return named;
}

}  // namespace ci_driver::plan
