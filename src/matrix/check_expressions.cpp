#include <map>
#include <set>

#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/actions.hpp"
#include "known_values.hpp"
#include "passes.hpp"
#include "scope.hpp"

namespace ci_driver::matrix {
namespace {

expr::Value each_shape(const Stage& stage) {
  return stage.each.front().name.empty() ? expr::Value() : shape_of(names_of(stage.each));
}

class ExpressionChecker {
public:
  ExpressionChecker(const Matrix& matrix, Diagnostics& diagnostics)
      : m_matrix(matrix), m_known(matrix), m_diagnostics(diagnostics) {}

  void check(const Scope& scope, const LocatedTemplate& text) {
    scope.check(text, m_diagnostics);
    m_known.check(text, scope.has_status, m_diagnostics);
    m_reads_shard |= reads_shard(text);
  }

  void check(const Scope& scope, const Argument& argument) { check(scope, argument.items); }

  template <typename T>
  void check(const Scope& scope, const Named<T>& named) {
    check(scope, named.value);
  }

  template <typename T>
  void check(const Scope& scope, const std::optional<T>& value) {
    if (value) {
      check(scope, *value);
    }
  }

  template <typename T>
  void check(const Scope& scope, const std::vector<T>& list) {
    for (const T& item : list) {
      check(scope, item);
    }
  }

  void check(const Scope& scope, const ReuseTests& reuse) {
    const Scope timeless = scope.only({"platform", "matrix"});
    check(timeless, reuse.covers);
    check(timeless, reuse.keys);
    check(timeless, reuse.traces);
    check(scope.only({"platform", "matrix", "tier", "changed"}), reuse.select);
    m_reads_shard = true;  // ci-driver deals the stage's tests.
  }

  void check(const Scope& scope, const Stage& stage) {
    Scope condition = scope;
    condition.has_status = true;
    check(condition, stage.condition);
    check(scope, stage.name);
    check(scope, stage.each);
    check(scope, stage.reuse_tests);

    const Scope inside =
        (stage.each.empty() ? scope : scope.with("each", each_shape(stage))).with("temp", {});
    for (const LocatedTemplate* text : texts_of(stage)) {
      check(inside, *text);
    }
    if (const Recipe* recipe =
            stage.recipe ? find_named(m_matrix.recipes, stage.recipe->value) : nullptr) {
      check(scope, *recipe);
    }
  }

  /// A recipe sees its caller's `matrix` and `needs`, so it is checked once for each job.
  void check(const Scope& caller, const Recipe& recipe) {
    if (m_visited.insert(recipe.name).second) {
      Scope scope = caller;
      std::erase_if(scope.shape.names, [](const auto& entry) { return entry.first == "inputs"; });
      check(scope, recipe.inputs);
      check(scope.with("inputs", shape_of(names_of(recipe.inputs), any_shape())), recipe.stages);
    }
  }

  void check_job(const std::vector<const Job*>& variants) {
    m_visited.clear();
    m_reads_shard = false;
    const Scope scope = stage_scope(m_matrix, variants);
    // The workflows are generated from these, before any event.
    const Scope timeless = scope.only({"platform", "matrix", "shard"});
    for (const Job* job : variants) {
      check(timeless, job->needs);
      check(timeless, job->outputs());
      check(scope, job->env);
      check(scope, job->stages);
      check_steps(scope, job->setup);
      check_steps(scope, job->after());
      check_passed_through(scope, job->with(), false);
    }
    for (const Job* job : variants) {
      warn_of_equal_shards(*job);
    }
  }

  void check_steps(const Scope& scope, const ActionSteps& steps) {
    for (const yaml::Node& step : steps) {
      for (const yaml::Entry& entry : step.entries) {
        check_passed_through(scope, entry.value, entry.name == "if");
      }
      if (const yaml::Node* uses = step.find("uses"); uses && uses->is_scalar()) {
        check_pin(*uses);
      }
    }
  }

  void check_passed_through(const Scope& ours, const yaml::Node& node, bool is_condition) {
    for (const yaml::Node& item : node.items) {
      check_passed_through(ours, item, false);
    }
    for (const yaml::Entry& entry : node.entries) {
      check_passed_through(ours, entry.value, false);
    }
    if (!node.is_scalar() || (!is_condition && !contains(node.text, "${{"))) {
      return;
    }
    Scope scope = ours.only({"platform", "matrix", "tier"});
    scope.has_status = is_condition;
    for (const char* name : {"github", "env", "vars", "job", "steps", "runner", "secrets",
                             "strategy", "needs", "inputs"}) {
      scope.shape.set(name, any_shape());
    }
    try {
      check(scope, LocatedTemplate{parse_passed_through(node.text, is_condition), node.span});
    } catch (const SyntaxError& error) {
      m_diagnostics.error(yaml::locate(node.span, node.text, error.offset, error.length),
                          fmt::format("bad expression: {}", error.what()));
    }
  }

private:
  void warn_of_equal_shards(const Job& job) {
    const auto tells = [](const Env& env) {
      return std::ranges::any_of(env, reads_shard, &Named<LocatedTemplate>::value);
    };
    if (job.shards() > 1 && !m_reads_shard && !tells(m_matrix.env) && !tells(job.platform->env)) {
      m_diagnostics.warning(
          job.span, fmt::format("each shard of '{}' does all the work", job.name),
          "use the pytest, lit or ctest recipe, or give a command ${{ shard.index }}");
    }
  }

  void check_pin(const yaml::Node& uses) {
    const std::string& action = uses.text;
    if (action.starts_with("./") || action.starts_with("docker://")) {
      return;
    }
    const std::size_t at = action.find('@');
    const std::string hint = fmt::format("pin '{}' under 'actions', and name it here without '@'",
                                         action_repository(action));
    if (at == std::string::npos && !find_pin(m_matrix, action)) {
      m_diagnostics.error(uses.span, fmt::format("'{}' has no pin", action), hint);
    } else if (at != std::string::npos && !is_hex(action.substr(at + 1), 40)) {
      m_diagnostics.warning(uses.span, fmt::format("'{}' is not pinned to a commit", action), hint);
    }
  }

  const Matrix& m_matrix;
  KnownValues m_known;
  Diagnostics& m_diagnostics;
  std::set<std::string> m_visited;
  bool m_reads_shard = false;  ///< Whether a text of the job in hand does.
};

}  // namespace

void check_expressions(const Matrix& matrix, Diagnostics& diagnostics) {
  std::vector<const Job*> all;
  std::map<std::string, std::vector<const Job*>> by_name;
  for (const auto& job : matrix.jobs) {
    by_name[job->name].push_back(job.get());
    if (!job->is_cache()) {
      all.push_back(job.get());
    }
  }
  ExpressionChecker checker(matrix, diagnostics);
  const Scope anywhere = stage_scope(matrix, all);
  checker.check(anywhere.with("matrix", any_shape()).with("needs", any_shape()), matrix.recipes);
  checker.check(anywhere, matrix.env);
  for (const auto& platform : matrix.platforms) {
    checker.check(anywhere, platform->env);
    checker.check_steps(anywhere, platform->setup);
    checker.check_passed_through(anywhere, platform->container, false);
  }
  for (const Wheels& wheels : matrix.wheels) {
    checker.check(anywhere.only({"platform", "matrix", "shard"}), wheels.job);
  }
  for (const auto& [name, variants] : by_name) {
    checker.check_job(variants);
  }
  const Scope in_rules =
      anywhere.only({"tier", "changed"})
          .with("pr", expr::Context{*shape_of({"title", "branch", "draft", "fork"}).object()}
                          .set("labels", any_shape())
                          .names);
  for (const Rule& rule : matrix.rules) {
    checker.check(in_rules, rule.condition);
  }
}

}  // namespace ci_driver::matrix
