#include <map>

#include <fmt/core.h>

#include "ci_driver/base/suggest.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

using Shape = Argument::Shape;

constexpr std::size_t k_most_steps = 1000;

/// What a list of stages comes to once its recipes are expanded.
struct Expansion {
  std::size_t steps = 0;
  bool fans_out = false;
  bool has_junit = false;
};

bool fits(const Argument& given, Shape wanted) {
  if (wanted == Shape::boolean) {
    return given.shape == Shape::boolean || (given.shape == Shape::text && !given.items.empty() &&
                                             given.items[0].value.sole_expression() != nullptr);
  }
  return wanted != Shape::text || given.shape != Shape::list;
}

class CallChecker {
public:
  CallChecker(const Matrix& matrix, Diagnostics& diagnostics)
      : m_matrix(matrix), m_diagnostics(diagnostics) {}

  Expansion check(const std::vector<Stage>& stages) {
    Expansion total;
    for (const Stage& stage : stages) {
      check_limit_places(stage);
      const Expansion inner = stage.recipe ? check_call(stage) : Expansion{.steps = 1};
      total.steps += inner.steps;
      total.fans_out |= inner.fans_out || !stage.each.empty();
      total.has_junit |= inner.has_junit || !stage.junit.empty();
      if (total.steps > k_most_steps) {
        m_diagnostics.error(
            stage.span, fmt::format("this makes more stages than the limit of {}", k_most_steps));
        return {};
      }
    }
    return total;
  }

  Expansion check(const Recipe& recipe) {
    if (!m_checked.contains(recipe.name)) {
      m_callers.push_back(recipe.name);
      const Expansion expansion = check(recipe.stages);
      m_checked[recipe.name] = expansion;
      m_callers.pop_back();
    }
    return m_checked[recipe.name];
  }

private:
  Expansion check_call(const Stage& stage) {
    const auto& [name, span] = *stage.recipe;
    const Recipe* recipe = find_named(m_matrix.recipes, name);
    if (!recipe) {
      m_diagnostics.error(span, fmt::format("unknown recipe '{}'", name),
                          suggest(name, names_of(m_matrix.recipes)));
      return {};
    }
    check_arguments(stage, *recipe);
    if (const auto first = std::ranges::find(m_callers, name); first != m_callers.end()) {
      m_diagnostics.error(span, fmt::format("recipes form a cycle: {} -> {}",
                                            join({first, m_callers.end()}, " -> "), name));
      return {};
    }
    const Expansion inner = check(*recipe);
    if (inner.fans_out && !stage.each.empty()) {
      m_diagnostics.error(stage.each[0].span,
                          fmt::format("recipe '{}' has an 'each' of its own", name));
    }
    if (stage.limits.min_tests && !inner.has_junit && stage.junit.empty() && inner.steps > 0) {
      m_diagnostics.error(
          span,
          fmt::format("'min-tests' counts the tests of 'junit', and recipe '{}' has none", name));
    }
    return inner;
  }

  void check_arguments(const Stage& stage, const Recipe& recipe) {
    const Strings inputs = names_of(recipe.inputs);
    Strings given;
    for (const auto& [name, span, argument] : stage.with) {
      const auto* input = find_named(recipe.inputs, name);
      given.push_back(closest(name, inputs).value_or(name));
      if (!input) {
        m_diagnostics.error(span, fmt::format("recipe '{}' has no input '{}'", recipe.name, name),
                            suggest(name, inputs));
      } else if (argument.shape == Shape::none) {
        m_diagnostics.error(span, fmt::format("input '{}' is given no value", name));
      } else if (!fits(argument, input->value.shape)) {
        m_diagnostics.error(
            argument.span,
            fmt::format("input '{}' takes {}", name,
                        input->value.shape == Shape::text ? "text, not a list" : "true or false"));
      }
    }
    for (const auto& [name, span, fallback] : recipe.inputs) {
      if (fallback.shape == Shape::none && !has(given, name) && !find_named(stage.with, name)) {
        m_diagnostics.error(stage.recipe->span,
                            fmt::format("recipe '{}' needs the input '{}'", recipe.name, name),
                            "pass it under 'with'");
      }
    }
  }

  void check_limit_places(const Stage& stage) {
    const Strings places = place_names(m_matrix);
    for (const Named<Metric>& metric : stage.metrics) {
      for (const Metric::Limit* limit :
           {&metric.value.min, &metric.value.max, &metric.value.max_regression}) {
        for (const auto& [place, span, number] : *limit) {
          if (!place.empty() && place != "all" && place != "gpu" && !has(places, place)) {
            m_diagnostics.error(span, fmt::format("unknown platform '{}'", place),
                                suggest(place, places));
          }
        }
      }
    }
  }

  const Matrix& m_matrix;
  Diagnostics& m_diagnostics;
  Strings m_callers;
  std::map<std::string, Expansion> m_checked;
};

}  // namespace

void check_recipe_calls(const Matrix& matrix, Diagnostics& diagnostics) {
  CallChecker checker(matrix, diagnostics);
  for (const Recipe& recipe : matrix.recipes) {
    checker.check(recipe);
  }
  for (const auto& job : matrix.jobs) {
    checker.check(job->stages);
  }
}

}  // namespace ci_driver::matrix
