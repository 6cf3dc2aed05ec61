#include "recipe_call.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/late_values.hpp"
#include "switches.hpp"

namespace ci_driver::matrix {
namespace {

using Shape = Argument::Shape;

expr::Value bind(const Argument& given, Shape wanted, const expr::Context& context) {
  if (wanted == Shape::list || given.shape == Shape::list) {
    return render_list(given.items, context);
  }
  const LocatedTemplate& text = given.items.front();
  if (given.shape == Shape::boolean && wanted != Shape::text) {
    return text.value.source() == "true";
  }
  const expr::Value value = evaluate(text, context);
  if (wanted == Shape::boolean) {
    return value.truthy() && !spells_false(value);
  }
  return wanted == Shape::text ? expr::interpolate(value) : value;
}

bool is_known_argument(const Argument& argument, const expr::Context& context) {
  return std::ranges::all_of(
      argument.items, [&](const LocatedTemplate& text) { return text.value.is_known(context); });
}

const Argument& argument_for(const Named<Argument>& input, const Stage& call) {
  const auto* given = find_named(call.with, input.name);
  return given ? given->value : input.value;
}

/// For an input that is taken as true or false, where `text` would count as true. Only "false" can
/// become the boolean unnoticed: a command may also want its `OFF` or `0` as it is.
expr::Value switched_off(const expr::Value& text, const std::string& input, const Span& span) {
  if (lower_ascii(text.text()) != "false") {
    throw UserError(
        "{}: the input '{}' is the text '{}', which counts as true; give it true or false, or "
        "compare it in the recipe",
        span.where(), input, text.text());
  }
  return false;
}

}  // namespace

expr::Context context_inside(const Recipe& recipe, const Stage& call, const expr::Context& outer,
                             const Step::Substitute& commit_file) {
  expr::Context inner = outer;
  std::erase_if(inner.unknown, [](const std::string& name) { return name.starts_with("inputs."); });
  expr::Object inputs;
  for (const Named<Argument>& input : recipe.inputs) {
    const Argument& argument = argument_for(input, call);
    const bool is_known = is_known_argument(argument, outer);
    if (!is_known) {
      inner.unknown.push_back("inputs." + input.name);
    }
    expr::Value& value = inputs.emplace_back(input.name, expr::Value()).second;
    try {
      value = bind(argument, input.value.shape, outer);
      if (spells_false(value) && is_switch(recipe, input.name)) {
        value = switched_off(value, input.name, argument.span);
      }
    } catch (const UserError&) {
      if (is_known) {  // Else it may be only the stand-ins that fail.
        throw;
      }
    }
    if (commit_file && has(recipe.commit_files, input.name)) {
      value = commit_file(value.text());
    }
  }
  inner.set("inputs", std::move(inputs));
  if (outer.get("steps").object()) {
    const expr::Value own = outer.get(steps_name_of(recipe));
    inner.set("steps", own.object() ? own : expr::Object());
  }
  return inner;
}

}  // namespace ci_driver::matrix
