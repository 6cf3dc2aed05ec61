#include "ci_driver/matrix/actions.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/yaml/parse.hpp"

namespace ci_driver::matrix {

std::string action_repository(std::string_view action) {
  action = action.substr(0, action.find('@'));
  return std::string(action.substr(0, action.find('/', action.find('/') + 1)));
}

std::optional<Pin> find_pin(const Matrix& matrix, std::string_view action) {
  const std::string repository = action_repository(action);
  if (const auto* own = find_named(matrix.actions, repository)) {
    return own->value;
  }
  static const yaml::Node built_in = yaml::parse_template("actions.yaml");
  const yaml::Node* pin = built_in.find(repository);
  return pin ? std::optional(Pin{pin->text, pin->comment}) : std::nullopt;
}

expr::Template parse_passed_through(std::string_view text, bool is_condition) {
  constexpr auto dialect = expr::Template::Dialect::github;
  return is_condition ? expr::Template::parse_condition(text, dialect)
                      : expr::Template::parse(text, dialect);
}

const yaml::Node* first_step_after_a_pass(const Job& job) {
  const auto may_run = [](const yaml::Node& step) {
    const yaml::Node* condition = step.find("if");
    if (!condition) {
      return true;
    }
    try {
      const expr::Template text = parse_passed_through(condition->text, true);
      expr::Context after_a_pass;
      for (const expr::Reference& reference : text.sole_expression()->references()) {
        after_a_pass.unknown.push_back(reference.root().name);
      }
      return text.sole_expression()->truth(after_a_pass) != expr::Truth::no;
    } catch (const UserError&) {  // Only GitHub can evaluate it.
      return true;
    }
  };
  const auto found = std::ranges::find_if(job.after(), may_run);
  return found == job.after().end() ? nullptr : &*found;
}

void for_each_passed_through(const yaml::Node& node,
                             const std::function<void(const expr::Template&, const Span&)>& visit) {
  const auto visit_text = [&](const yaml::Node& text, bool is_condition) {
    try {
      visit(parse_passed_through(text.text, is_condition), text.span);
    } catch (const SyntaxError&) {
      return;  // `check_expressions` reports it.
    }
  };
  if (contains(node.text, "${{")) {
    visit_text(node, false);
  }
  for (const yaml::Node& item : node.items) {
    if (const yaml::Node* condition = item.find("if");
        condition && !contains(condition->text, "${{")) {
      visit_text(*condition, true);
    }
    for_each_passed_through(item, visit);
  }
  for (const yaml::Entry& entry : node.entries) {
    for_each_passed_through(entry.value, visit);
  }
}

void for_each_reference(const yaml::Node& node,
                        const std::function<void(const expr::Reference&, const Span&)>& visit) {
  for_each_passed_through(node, [&](const expr::Template& text, const Span& span) {
    for (const expr::Template::Part& part : text.parts()) {
      if (part.expression) {
        for (const expr::Reference& reference : part.expression->references()) {
          visit(reference, span);
        }
      }
    }
  });
}

}  // namespace ci_driver::matrix
