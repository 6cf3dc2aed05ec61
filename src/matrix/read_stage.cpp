#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/step.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

/// The patterns among `paths`, where they are known already.
void check_patterns(Reader& reader, const LocatedTemplates& paths) {
  for (const auto& [path, span] : paths) {
    try {
      if (path.is_constant() && EachList::looks_like_pattern(path.source()) &&
          !path.source().starts_with("..")) {
        std::ignore = Pattern::parse(path.source());
      }
    } catch (const SyntaxError& error) {
      reader.diagnostics.error(yaml::locate(span, path.source(), error.offset, error.length),
                               fmt::format("bad pattern: {}", error.what()));
    }
  }
}

void read_each(Reader& reader, const Node& node, std::vector<Named<LocatedTemplates>>& each) {
  const bool good =
      node.is_map()
          ? reader.read(node, each)
          : reader.read(node, each.emplace_back(Named<LocatedTemplates>{"", node.span, {}}).value);
  const auto is_empty = [](const Named<LocatedTemplates>& list) { return list.value.empty(); };
  if (good && (each.empty() || std::ranges::any_of(each, is_empty))) {
    reader.diagnostics.error(node.span, "'each' has nothing to go over");
  }
  for (const Named<LocatedTemplates>& list : each) {
    check_patterns(reader, list.value);
  }
}

void read_reuse_tests(Reader& reader, const Node& node, const Span& span, ReuseTests& reuse) {
  reuse.span = span;
  Fields fields(reader, node, "'reuse-tests'", span);
  fields.read("covers", reuse.covers);
  fields.read("keys", reuse.keys);
  fields.read("traces", reuse.traces);
  if (const Node* select = fields.take("select")) {
    reader.read(*select, reuse.select);
    reuse.select_is_list = select->is_list();
  }
  const auto is_misspelt = [&](std::string_view key) { return fields.has_typo_of(key); };
  if ((node.is_map() || node.is_null()) && reuse.covers.empty() && !reuse.keys &&
      reuse.traces.empty() &&
      std::ranges::none_of(Strings{"covers", "keys", "traces"}, is_misspelt)) {
    reader.diagnostics.error(span, "'reuse-tests' needs 'covers', 'keys' or 'traces'",
                             "without them, every input counts for every test");
  }
  fields.finish();
}

void read_commit_files(Reader& reader, const Node& node, Recipe& recipe) {
  reader.read(node, recipe.commit_files);
  for (const std::string& name : recipe.commit_files) {
    if (!find_named(recipe.inputs, name)) {
      reader.diagnostics.error(node.span, fmt::format("the recipe has no input '{}'", name),
                               suggest(name, names_of(recipe.inputs)));
    }
  }
}

}  // namespace

bool Reader::read(const Node& node, Argument& argument) {
  argument.span = node.span;
  if (node.is_null()) {
    return true;
  }
  if (node.is_list()) {
    argument.shape = Argument::Shape::list;
  } else {
    argument.shape = node.is_boolean() ? Argument::Shape::boolean : Argument::Shape::text;
  }
  return read(node, argument.items);
}

bool Reader::read(const Node& node, Stage& stage) {
  stage.span = node.span;
  if (!node.is_map()) {
    wrong_type(node, "a stage", "write it like '- run: make test'");
    return true;
  }
  Fields fields(*this, node, "a stage", node.span);
  fields.read("name", stage.name);
  if (const Node* id = fields.take("id"); id && read(*id, stage.id)) {
    check_name(id->text, id->span);
  }
  fields.read("run", stage.run);
  fields.read("recipe", stage.recipe);
  fields.read("with", stage.with);
  fields.read("if", stage.condition, &Reader::read_condition);
  if (const Node* each = fields.take("each")) {
    read_each(*this, *each, stage.each);
  }
  fields.read("env", stage.env, &Reader::merge_env);
  fields.read("dir", stage.dir);
  fields.read("shell", stage.shell);
  fields.read("timeout", stage.limits.timeout);
  fields.read("idle-timeout", stage.limits.idle_timeout);
  if (const Node* retries = fields.take("retries")) {
    read_count(*retries, 0, 100, stage.limits.retries.emplace());
  }
  fields.read("allow-failure", stage.limits.allow_failure);
  fields.read("junit", stage.junit);
  fields.read("min-tests", stage.limits.min_tests);
  fields.read("coverage", stage.coverage);
  fields.read("metrics", stage.metrics);
  fields.read("prepares", stage.prepares);
  if (const Node* reuse = fields.take("reuse-tests")) {
    read_reuse_tests(*this, *reuse, find_named(node.entries, "reuse-tests")->name_span,
                     stage.reuse_tests.emplace());
  }
  check_patterns(*this, stage.junit);
  check_patterns(*this, stage.coverage);

  if (stage.recipe) {
    fields.forbid("run", "cannot be combined with 'recipe'");
    fields.forbid("shell", "goes with 'run'; a recipe chooses its own");
  } else if (stage.run) {
    fields.forbid("with", "goes with 'recipe'");
    if (!node.find("junit") && !fields.has_typo_of("junit")) {
      fields.forbid("min-tests", "counts the tests of 'junit', and this stage has none");
    }
    if (node.find("run")->is_scalar() && trim(node.find("run")->text).empty()) {
      diagnostics.error(stage.run->span, "'run' has no command");
    }
  } else if (!fields.has_typo_of("run") && !fields.has_typo_of("recipe")) {
    diagnostics.error(node.span, "a stage needs 'run' or 'recipe'",
                      node.find("uses") ? "Actions steps go under 'setup' or 'after'" : "");
  }
  if (stage.shell && trim(*stage.shell).empty() && node.find("shell")->is_scalar()) {
    diagnostics.error(node.find("shell")->span, "'shell' names no program");
  }
  fields.finish();
  return true;
}

Recipe read_recipe(Reader& reader, std::string name, const Span& span, const Node& node) {
  Recipe recipe{.name = std::move(name), .span = span, .inputs = {}, .stages = {}};
  const std::string what = fmt::format("recipe '{}'", recipe.name);
  const Node* stages = &node;
  if (!node.is_list()) {
    Fields fields(reader, node, what, span);
    fields.read("inputs", recipe.inputs);
    if (const Node* names = fields.take("commit-files")) {
      read_commit_files(reader, *names, recipe);
    }
    stages = fields.require("stages");
    fields.finish();
  }
  if (stages && reader.read(*stages, recipe.stages) && recipe.stages.empty()) {
    reader.diagnostics.error(span, what + " has no stages");
  }
  return recipe;
}

}  // namespace ci_driver::matrix
