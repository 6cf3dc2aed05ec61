#include "switches.hpp"

namespace ci_driver::matrix {
namespace {

bool tests_input(const LocatedTemplate& text, bool is_condition, std::string_view input) {
  const auto is_input = [&](const expr::Reference& reference) {
    return reference.path.size() == 2 && expr::same_name(reference.root().name, "inputs") &&
           expr::same_name(reference.path[1].name, input);
  };
  return std::ranges::any_of(text.value.parts(), [&](const expr::Template::Part& part) {
    return part.expression &&
           std::ranges::any_of(part.expression->switches(is_condition), is_input);
  });
}

}  // namespace

bool spells_false(const expr::Value& value) {
  return value.kind() == expr::Value::Kind::string &&
         has(Strings{"false", "no", "off", "0"}, lower_ascii(value.text()));
}

bool is_switch(const Recipe& recipe, std::string_view input) {
  return std::ranges::any_of(recipe.stages, [&](const Stage& stage) {
    return (stage.condition && tests_input(*stage.condition, true, input)) ||
           std::ranges::any_of(texts_of(stage), [&](const LocatedTemplate* text) {
             return tests_input(*text, false, input);
           });
  });
}

}  // namespace ci_driver::matrix
