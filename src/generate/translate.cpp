// `setup` and `after` steps mix our contexts with GitHub's. `platform` is known here, while
// our other contexts come with each cell from the plan.
#include <fmt/core.h>

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/context.hpp"
#include "ci_driver/matrix/free_text.hpp"
#include "ci_driver/matrix/shell.hpp"
#include "pieces.hpp"

namespace ci_driver::generate {
namespace {

using expr::Expression;
using expr::Reference;

bool is_rooted_at(const Reference& reference, std::string_view name) {
  return expr::same_name(reference.root().name, name);
}

bool is_of_cell(const Reference& reference) {
  return has(Strings{"matrix", "tier", "params", "values", "schedule"},
             lower_ascii(reference.root().name));
}

/// Whether its value may hold a branch, a title or a stage's output, which GitHub would paste into
/// a script.
bool gives_free_text(const Expression& expression) {
  return std::ranges::any_of(expression.carried(), [](const Reference& reference) {
    return matrix::origin_in_workflow(reference) != matrix::TextOrigin::matrix;
  });
}

expr::Context known_context(const Binding& binding) {
  return {{{"platform", matrix::platform_value(binding.platform)}}};
}

/// Its value, if it depends on the platform alone.
std::optional<expr::Value> fold(const Expression& expression, const Binding& binding) {
  const auto& references = expression.references();
  const bool is_known = !references.empty() && expression.status_calls().empty() &&
                        !contains(lower_ascii(expression.source()), "hashfiles") &&
                        std::ranges::all_of(references, [](const Reference& reference) {
                          return is_rooted_at(reference, "platform");
                        });
  return is_known ? std::optional(expression.evaluate(known_context(binding))) : std::nullopt;
}

std::string literal(const expr::Value& value) {
  if (value.kind() == expr::Value::Kind::string) {
    return string_literal(value.text());
  }
  Strings lines;
  for (const std::string& line : words(to_json(value), "\n")) {
    lines.emplace_back(trim(line));
  }
  return value.is_primitive() ? lines.front() : "fromJSON(" + string_literal(join(lines, "")) + ")";
}

std::string rewrite(const Expression& expression, const Binding& binding) {
  const std::string& source = expression.source();
  std::string text;
  std::size_t at = 0;
  for (const Reference& reference : expression.references()) {
    const std::size_t start = reference.root().offset;
    text += source.substr(at, start - at);
    at = start;
    if (is_of_cell(reference)) {
      text += (is_rooted_at(reference, "tier") ? binding.tier : binding.cell) + ".";
    } else if (is_rooted_at(reference, "platform")) {
      text += literal(reference.resolve(known_context(binding)));
      at = reference.end;
    } else if (const auto need = binding.need ? binding.need(reference) : std::nullopt) {
      text += *need;
      at = reference.end;
    }
  }
  return std::string(trim(text + source.substr(at)));
}

/// GitHub evaluates a step's `env` before its `if`. So it does that for the platform's other jobs
/// too, where a need's value is empty and `fromJSON` would fail on it.
Node rewrite_value(const Expression& source, const Binding& binding) {
  const std::string text = rewrite(source, binding);
  const bool may_fail = !binding.guard.empty() && binding.need &&
                        contains(lower_ascii(source.source()), "fromjson") &&
                        std::ranges::any_of(source.references(), [&](const Reference& reference) {
                          return binding.need(reference).has_value();
                        });
  return expression(may_fail ? fmt::format("({}) && ({})", binding.guard, text) : text);
}

/// With `env`, the text is a shell script, and a cell's values and free text reach it through
/// variables.
std::string translate_text(const std::string& source, const Binding& binding, Node* env) {
  std::string text;
  std::string outline;  // The same, with a word for each expression that is left.
  std::string guards;
  const expr::Template parsed = matrix::parse_passed_through(source, false);
  for (const auto& [before, part, offset] : parsed.parts()) {
    text += before;
    outline += before;
    if (!part) {
      continue;
    }
    if (const auto value = fold(*part, binding)) {
      text += expr::interpolate(*value);
      outline += expr::interpolate(*value);
      continue;
    }
    outline += '_';
    const matrix::Quoting quoting = matrix::scan_shell(outline).ends_in;
    if (env && quoting != matrix::Quoting::verbatim_text &&
        (std::ranges::any_of(part->references(), is_of_cell) || gives_free_text(*part))) {
      const std::string name = fmt::format("CI_DRIVER_VALUE_{}", env->entries.size() + 1);
      (*env)[name] = rewrite_value(*part, binding);
      text += word_of_variable(name, quoting);
      guards += gives_free_text(*part) ? matrix::subscript_guard(name) : "";
    } else {
      text += rewrite_value(*part, binding).text;
    }
  }
  return matrix::may_do_arithmetic(outline) ? guards + text : text;
}

/// The step's own condition as GitHub is to see it: empty for "always", nothing for "never".
std::optional<std::string> translate_condition(const Node* condition, const Binding& binding) {
  if (!condition) {
    return "";
  }
  const expr::Template parsed = matrix::parse_passed_through(condition->text, true);
  if (const auto value = fold(*parsed.sole_expression(), binding)) {
    return value->truthy() ? std::optional<std::string>("") : std::nullopt;
  }
  return rewrite(*parsed.sole_expression(), binding);
}

Node translate_step(const Node& step, const Binding& binding, const std::string& condition) {
  const Node* shell = step.find("shell");
  const bool is_posix = !shell || matrix::is_plain_shell(shell->text);
  Node result;
  Node values;
  if (step.find("name")) {
    result["name"] = {};
  }
  if (!condition.empty()) {
    result["if"] = condition.starts_with('!') ? expression(condition) : Node::of(condition);
  }
  for (const yaml::Entry& entry : step.entries) {
    if (entry.name == "run") {
      result["run"] =
          Node::of(translate_text(entry.value.text, binding, is_posix ? &values : nullptr));
    } else if (entry.name != "if") {
      result[entry.name] = translate(entry.value, binding);
    }
  }
  for (const char* typed : {"timeout-minutes", "continue-on-error"}) {  // GitHub refuses text here.
    if (result.find(typed) && !contains(result[typed].text, "${{")) {
      result[typed] = Node::literal(result[typed].text);
    }
  }
  for (const yaml::Entry& entry : values.entries) {
    result["env"][entry.name] = entry.value;
  }
  return result;
}

}  // namespace

Node translate(Node node, const Binding& binding) {
  if (contains(node.text, "${{")) {
    return Node::of(translate_text(node.text, binding, nullptr));
  }
  // `3.10` and `ON` keep their text, while `0` and `true` stay what a key like `fetch-depth` wants.
  const auto number = parse_unsigned(node.text);
  node.bare = node.is_boolean() || (node.bare && number && std::to_string(*number) == node.text);
  for (Node& item : node.items) {
    item = translate(item, binding);
  }
  for (yaml::Entry& entry : node.entries) {
    entry.value = translate(entry.value, binding);
  }
  return node;
}

std::vector<Node> translate_steps(const matrix::ActionSteps& steps, const Binding& binding) {
  const std::string& guard = binding.guard;
  std::vector<Node> translated;
  for (const Node& step : steps) {
    if (const auto own = translate_condition(step.find("if"), binding)) {
      const bool has_both = !guard.empty() && !own->empty();
      translated.push_back(translate_step(
          step, binding, has_both ? fmt::format("({}) && ({})", guard, *own) : guard + *own));
    }
  }
  return translated;
}

Strings declarable_secrets(const std::vector<matrix::SecretUse>& uses) {
  Strings names;
  for (const matrix::SecretUse& use : uses) {
    add_unique(names, fold_case(use.secret));  // A secret's name has no case.
  }
  std::erase(names, "GITHUB_TOKEN");  // Every workflow has it, and none may declare it.
  return names;
}

Strings secrets_of(const matrix::Job& job) {
  std::vector<matrix::SecretUse> uses;
  for (const matrix::LocatedString& secret : job.secrets) {
    uses.push_back({secret.value, secret.value});
  }
  if (!job.is_workflow_call()) {
    const Node passed_through{.items = {job.platform->container,
                                        {.items = job.platform->setup},
                                        {.items = job.setup},
                                        {.items = job.after()}}};
    std::ranges::move(matrix::secret_uses(passed_through), std::back_inserter(uses));
  }
  return declarable_secrets(uses);
}

}  // namespace ci_driver::generate
