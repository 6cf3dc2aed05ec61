#include "steps.hpp"

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/unicode.hpp"
#include "scope.hpp"

namespace ci_driver::importer {
namespace {

constexpr std::size_t k_deepest_action = 10;  // GitHub's limit.
constexpr std::size_t k_most_steps = 1000;

std::optional<Term> on_linux(const Term& term) {
  if (term.is_at("runner.os") || term.is_at("runner.arch")) {
    return Term::of(term.is_at("runner.os") ? "Linux" : "X64");
  }
  return std::nullopt;
}

/// Whether an action's steps do the same in the job itself. A status function, a time limit and
/// `continue-on-error` would each come to mean something else.
bool can_be_inlined(const Node& use, const Node& action) {
  const std::vector<Node>& steps = member(action, "runs.steps").items;
  const Term condition = condition_in(use);
  const bool governs_all = condition.reads_status() || condition.reads("env") ||
                           use.find("continue-on-error") || use.find("timeout-minutes");
  // Its inputs are fixed when it starts, while its steps would read `env` as they come to it.
  const bool may_change_inputs =
      reads(member(use, "with"), "env") && std::ranges::any_of(steps, [](const Node& step) {
        return contains(all_text(step), "GITHUB_ENV") || !member(step, "env").is_null();
      });
  return (steps.size() == 1 || !governs_all) && !may_change_inputs &&
         std::ranges::none_of(steps,
                              [](const Node& step) { return condition_in(step).reads_status(); });
}

class StepExpander {
public:
  StepExpander(Job& job, Workflows& workflows) : m_job(job), m_workflows(workflows) {}

  Steps expand() && {
    const std::vector<Node> steps = member(m_job.node, "steps").items;
    for (const Node& step : steps) {
      std::ignore = m_ids.claim({member(step, "id").text});
    }
    for (std::size_t i = 0; i < steps.size(); ++i) {
      add({with_defaults(steps[i]), with_defaults(m_job.open_steps.items[i])}, 0);
    }
    if (m_job.node.find("outputs")) {
      m_job.node["outputs"] = resolved(m_job.node["outputs"]);
    }
    return std::move(m_steps);
  }

private:
  [[nodiscard]] Node with_defaults(Node step) const {
    for (const auto& [key, span, value] : member(m_job.node, "defaults.run").entries) {
      if (step.find("run") && !step.find(key)) {
        step[key] = node_of(term_in(value));
      }
    }
    return step;
  }

  /// Replaces what `node` reads of the actions that were inlined.
  [[nodiscard]] Node resolved(const Node& node) const {
    return rewritten(node, [&](const Term& term) {
      for (const Term::Rule& rule : m_skipped) {
        if (auto value = rule(term)) {
          return value;
        }
      }
      const bool is_of_step = term.is_under("steps") && term.path().size() > 1;
      const auto found = is_of_step ? m_outputs.find(lower_ascii(term.path()[1])) : m_outputs.end();
      if (found == m_outputs.end()) {
        return on_linux(term);
      }
      if (!term.is_under("steps." + found->first + ".outputs")) {
        throw Inexact("it reads `{}` of a composite action", term.source());
      }
      return std::optional(look_up(found->second, term, 3));
    });
  }

  void add(Step step, std::size_t depth) {
    step.node = resolved(step.node);
    step.open = resolved(step.open);
    if (condition_in(step.node).is_always(false)) {
      m_skipped.push_back(as_skipped(step.node));
      return;
    }
    if (m_steps.size() >= k_most_steps) {
      throw Inexact("it has more than {} steps", k_most_steps);
    }
    const Node* action = m_workflows.composite_of(step.node);
    if (action && depth < k_deepest_action && can_be_inlined(step.node, *action)) {
      add_steps_of_action(step, *action, depth);
    } else {
      step.named_scripts = m_workflows.scripts_named_in(step.node);
      m_steps.push_back(std::move(step));
    }
  }

  /// `ids` has the new name of each of the action's steps, and `place` is its folder.
  [[nodiscard]] Term::Rule binding_in_action(const Node& use, const Terms& inputs, const Terms& ids,
                                             const Term& place) const {
    const Terms github{{"action_path", place},
                       {"workflow", Term::of(m_job.root->title())},
                       {"job", Term::of(m_job.places.back().job)}};
    return [&, github](const Term& term) -> std::optional<Term> {
      if (term.is_under("inputs") || term.is_under("steps")) {
        return look_up(term.is_under("inputs") ? inputs : ids, term);
      }
      if (const Node* variable =
              term.is_under("env") ? member(use, "env").find(term.path().back()) : nullptr) {
        return Term::text_of({term_in(*variable)});
      }
      const bool is_known = term.is_under("github") && term.path().size() == 2 &&
                            github.contains(lower_ascii(term.path()[1]));
      return is_known ? std::optional(look_up(github, term)) : std::nullopt;
    };
  }

  void add_steps_of_action(const Step& use, const Node& action, std::size_t depth) {
    const std::string& uses = member(use.node, "uses").text;
    const bool is_local = uses.starts_with("./");
    const std::string folder =
        is_local ? join(words(uses.substr(1), "/"), "/") : action_of(use.node);
    const Terms inputs = bind_inputs(member(action, "inputs"), member(use.node, "with"));
    const std::vector<Node>& steps = member(action, "runs.steps").items;
    Terms ids;
    for (const Node& step : steps) {
      if (const Node* id = step.find("id")) {
        ids[lower_ascii(id->text)] = Term::at({"steps", m_ids.claim({id->text})});
      }
    }
    const Term place = Term::text_of({Term::at({"github", "workspace"}), Term::of("/" + folder)});
    const Term::Rule binding = binding_in_action(use.node, inputs, ids, place);
    const Origin origin =
        depth > 0 ? use.action
                  : Origin{as_name(is_local ? fs::path(folder).filename().native() : folder),
                           folder, constant_texts(inputs)};
    const std::size_t number = depth > 0 ? use.use : ++m_uses;
    for (const Node& step : steps) {
      Step inner{rewritten(step, binding),
                 rewritten(depth > 0 ? step : with_arguments(step, origin.arguments), binding),
                 origin, number};
      for (Node* node : {&inner.node, &inner.open}) {
        inherit(*node, use.node, place, ids);
      }
      if (&step == steps.data()) {
        inner.action.comments = use.node.layout.above;
      }
      add(std::move(inner), depth + 1);
    }
    Terms outputs;
    for (const auto& [name, span, output] : member(action, "outputs").entries) {
      const Term value = term_in(resolved(rewritten(member(output, "value"), binding)));
      outputs[lower_ascii(name)] = value.is_under("steps") ? value : Term::text_of({value});
    }
    if (const Node* id = use.node.find("id")) {
      m_outputs[lower_ascii(id->text)] = std::move(outputs);
    }
  }

  /// Gives a step of an action what the action's use says of it.
  static void inherit(Node& step, const Node& use, const Term& place, const Terms& ids) {
    if (step.find("id")) {
      step["id"].text = ids.at(lower_ascii(step["id"].text)).path().back();
    }
    if (use.find("if")) {
      step["if"] = node_of(conjunction({condition_in(use), condition_in(step)}));
    }
    for (const char* key : {"continue-on-error", "timeout-minutes"}) {
      if (use.find(key)) {
        step[key] = member(use, key);
      }
    }
    Node env = member(use, "env");
    if (has_word(member(step, "run").text, "GITHUB_ACTION_PATH")) {
      env["GITHUB_ACTION_PATH"] = node_of(place);
    }
    for (const auto& [name, span, value] : env.entries) {
      if (!member(step, "env").find(name)) {
        step["env"][name] = value;
      }
    }
  }

  Job& m_job;
  Workflows& m_workflows;
  Steps m_steps;
  UniqueNames m_ids;
  std::map<std::string, Terms> m_outputs;  ///< Of the inlined actions, by the ids of their uses.
  std::vector<Term::Rule> m_skipped;
  std::size_t m_uses = 0;
};

}  // namespace

std::string action_of(const Node& step) {
  const std::string& uses = member(step, "uses").text;
  return lower_ascii(uses.substr(0, uses.find('@')));
}

std::string title_of(const Node& step) {
  if (const Node* name = step.find("name")) {
    return name->text;
  }
  return step.find("uses") ? action_of(step)
                           : abbreviate(first_line(trim(member(step, "run").text)), 48);
}

Term::Rule as_skipped(const Node& step) {
  return [own = reference_to(step)](const Term& term) -> std::optional<Term> {
    if (!term.is_under(own)) {
      return std::nullopt;
    }
    return term.is_at(own + ".outcome") || term.is_at(own + ".conclusion") ? Term::of("skipped")
                                                                           : Term();
  };
}

Steps steps_of(Job& job, Workflows& workflows) {
  return StepExpander(job, workflows).expand();
}

}  // namespace ci_driver::importer
