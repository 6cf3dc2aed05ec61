#include <map>
#include <set>

#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/actions.hpp"
#include "known_values.hpp"
#include "passes.hpp"
#include "reader.hpp"
#include "scope.hpp"

namespace ci_driver::matrix {
namespace {

expr::Value each_shape(const Stage& stage) {
  return stage.each.front().name.empty() ? expr::Value() : shape_of(names_of(stage.each));
}

expr::Value pull_request_shape() {
  return shape_of({"title", "branch", "draft", "fork"}).with(Strings{"labels"}, any_shape());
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
    check(scope.when_planning(), reuse.select);
    m_reads_shard = true;  // ci-driver deals the stage's tests.
  }

  /// Each stage sees the ids of those before it.
  void check(const Scope& outer, const std::vector<Stage>& stages) {
    Strings ids;
    const expr::Value ended =
        shape_of({"outcome", "conclusion"}).with(Strings{"outputs"}, any_shape());
    Scope scope = outer.with("steps", shape_of({}));
    for (const Stage& stage : stages) {
      check(scope, stage);
      if (!stage.id) {
        continue;
      }
      if (scope.shape.get("steps").member(stage.id->value)) {
        m_diagnostics.error(stage.id->span,
                            fmt::format("another stage has the id '{}'", stage.id->value));
      }
      ids.push_back(stage.id->value);
      scope.shape.set("steps", shape_of(ids, ended));
    }
  }

  void check(const Scope& scope, const Stage& stage) {
    Scope condition = scope;
    condition.has_status = true;
    check(condition, stage.condition);
    if (stage.name) {  // The plan and the history know a stage by its name.
      check(scope.without_late_values(), stage.name);
    }
    check(scope, stage.each);
    check(scope, stage.reuse_tests);

    const Scope inside =
        (stage.each.empty() ? scope : scope.with("each", each_shape(stage))).with("temp", {});
    const Scope in_env = inside.with("secrets", any_shape());
    for (const LocatedTemplate* text : texts_of(stage)) {
      const auto is_text = [&](const auto& variable) { return &variable.value == text; };
      check(std::ranges::any_of(stage.env, is_text) ? in_env : inside, *text);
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
      std::erase_if(scope.shape.names, [](const auto& entry) {
        return entry.first == "inputs" || entry.first == "steps";
      });
      check(scope, recipe.inputs);
      check(scope.with("inputs", shape_of(names_of(recipe.inputs), any_shape())), recipe.stages);
    }
  }

  void check_job(const std::vector<const Job*>& variants) {
    m_visited.clear();
    m_reads_shard = false;
    Scope scope = stage_scope(m_matrix, variants);
    scope.job = variants.front()->name;
    // The workflows are generated from these, before any event.
    const Scope timeless = scope.only({"platform", "matrix", "shard"});
    for (const Job* job : variants) {
      check(timeless, job->needs);
      check(timeless, job->waits_for);
      check(timeless, job->outputs());
      check_varying(scope.only({"platform", "matrix"}), job->varying);
      check_condition(scope.when_planning().with("pr", pull_request_shape()), job->condition);
      check(scope.with("secrets", any_shape()), job->env);
      check(scope, job->stages);
      check_steps(scope, job->setup);
      check_steps(scope, job->after());
      check_passed_through(scope, job->with(), false);
      refuse_our_outputs(*job);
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
    Scope scope = ours.only({"platform", "matrix", "tier", "params", "schedule", "values"});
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

  /// Each value sees those before it.
  void check_values(const Scope& anywhere) {
    const Scope scope =
        anywhere.when_planning().with_planned_github().with("pr", pull_request_shape());
    Strings earlier;
    for (const auto& [name, span, text] : m_matrix.values) {
      check(scope.with("values", shape_of(earlier, any_shape())), text);
      earlier.push_back(name);
    }
  }

private:
  void check_condition(const Scope& scope, const std::optional<LocatedTemplate>& condition) {
    if (!condition) {
      return;
    }
    const expr::Expression& expression = *condition->value.sole_expression();
    if (!expression.status_calls().empty()) {
      m_diagnostics.error(
          condition->span,
          fmt::format("a job's 'if' cannot call {}()", expression.status_calls().front().name),
          "use 'if-needs: failed' or 'if-needs: any'");
      return;
    }
    scope.check(*condition, m_diagnostics);
    m_known.check(*condition, true, m_diagnostics);
  }

  void check_varying(const Scope& scope, const yaml::Node& node) {
    for (const yaml::Node& item : node.items) {
      check_varying(scope, item);
    }
    for (const yaml::Entry& entry : node.entries) {
      check_varying(scope, entry.value);
    }
    if (LocatedTemplate text; node.is_scalar() && Reader(m_diagnostics).read(node, text)) {
      check(scope, text);
    }
  }

  /// In what GitHub evaluates, `steps`, `needs` and `inputs` are GitHub's. A stage, a need that is
  /// no job or a parameter would silently be empty there. `link_calls` sees to the jobs.
  void refuse_our_outputs(const Job& job) {
    const auto is_stage = [&](const std::string& id) {
      return std::ranges::any_of(job.stages, [&](const Stage& stage) {
        return stage.id && expr::same_name(stage.id->value, id);
      });
    };
    const auto is_our_need = [&](const std::string& name) {
      const auto is_named = [&](const auto& other) { return expr::same_name(other.name, name); };
      const auto is_cache = [&](const auto& other) {
        return other->is_cache() && is_named(*other);
      };
      return name != "plan" && (std::ranges::any_of(m_matrix.jobs, is_cache) ||
                                std::ranges::any_of(m_matrix.wheels, is_named) ||
                                std::ranges::any_of(m_matrix.assets, is_named) ||
                                std::ranges::any_of(m_matrix.folders, is_named));
    };
    const yaml::Node steps{.items = {{.items = job.setup}, {.items = job.after()}}};
    for (const yaml::Node* node : {&steps, &job.with()}) {
      for_each_passed_through(*node, [&](const expr::Template& text, const Span& span) {
        Reads reads;
        reads.add(text);
        if (std::ranges::any_of(reads.members_of({"steps"}), is_stage)) {
          m_diagnostics.error(span, "GitHub's 'steps' has no stage",
                              "in 'after', what the stages wrote is 'steps.ci-driver.outputs'");
        }
        for (const Param& param : m_matrix.params) {
          if (reads.has({"inputs", param.name})) {
            m_diagnostics.error(span, fmt::format("'inputs' does not always have '{}'", param.name),
                                fmt::format("write 'params.{}'", param.name));
          }
        }
        if (std::ranges::any_of(reads.members_of({"needs"}), is_our_need)) {
          m_diagnostics.error(span,
                              job.is_workflow_call()
                                  ? "in 'with', 'needs' has only jobs"
                                  : "in 'setup' and 'after', 'needs' has only jobs",
                              "only a stage can read this need");
        }
      });
    }
  }

  void warn_of_equal_shards(const Job& job) {
    const auto tells = [](const Env& env) {
      return std::ranges::any_of(env, reads_shard, &Named<LocatedTemplate>::value);
    };
    if ((job.settings.shards > 1 || job.varying.find("shards")) && !m_reads_shard &&
        !tells(m_matrix.env) && !tells(job.platform->env)) {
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
  checker.check_values(anywhere);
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
  const Scope in_rules = anywhere.only({"tier", "changed", "params", "github"})
                             .with_planned_github()
                             .with("pr", pull_request_shape());
  for (const Rule& rule : matrix.rules) {
    checker.check(in_rules, rule.condition);
  }
}

}  // namespace ci_driver::matrix
