#include "conditions.hpp"

#include "ci_driver/matrix/trigger.hpp"

namespace ci_driver::importer {
namespace {

/// Gives a replacement for one test of a condition. `is_wanted` is the value of the test that helps
/// the condition to hold.
using TestRule = std::function<Term(const Term& test, bool is_wanted)>;

Term with_tests(const Term& condition, const TestRule& rule, bool is_wanted = true) {
  for (const char* name : {"&&", "||", "!"}) {
    if (condition.applies(name)) {
      std::vector<Term> operands;
      for (const Term& operand : condition.operands()) {
        operands.push_back(with_tests(operand, rule, is_wanted != condition.applies("!")));
      }
      return Term::apply(name, operands).as_condition();
    }
  }
  return rule(condition, is_wanted);
}

}  // namespace

Term with_status(const Term& condition, const Status& status) {
  const std::map<std::string, Term> values{{"success", status.success},
                                           {"failure", status.failure},
                                           {"cancelled", status.cancelled},
                                           {"always", Term::of(true)}};
  const auto replace = [&](const Term& term) -> std::optional<Term> {
    const auto found =
        std::ranges::find_if(values, [&](const auto& value) { return term.applies(value.first); });
    return found == values.end() ? std::nullopt : std::optional(found->second);
  };
  return condition.rewritten(replace).as_condition();
}

bool holds_if_all_is_well(const Term& condition) {
  return with_status(condition, {.success = Term::of(true), .failure = Term::of(false)})
      .is_always(true);
}

bool is_in_matrix_github(const Term& reference) {
  return reference.path().size() > 1 &&
         (reference.is_under("github.event") ||
          has(matrix::github_members(), lower_ascii(reference.path()[1])));
}

bool is_only_on_github(const Term& term) {
  return term.has([](const Term& inner) {
    return inner.is_under("vars") || (inner.is_under("github") && !is_in_matrix_github(inner));
  });
}

Term without_what_only_github_knows(const Term& condition) {
  return with_tests(condition, [](const Term& test, bool is_wanted) {
    return is_only_on_github(test) ? Term::of(is_wanted) : test;
  });
}

Term without_activity(const Term& condition, const Workflow& root, Strings& notes) {
  Strings types = texts_in(member(root.on(), "pull_request.types"));
  types = types.empty() ? Strings{"opened", "synchronize", "reopened"} : types;
  std::erase(types, "closed");
  return with_tests(condition, [&](const Term& test, bool is_wanted) {
    if (test.is_at("github.event.pull_request")) {  // A plan would carry all of it to each cell.
      return equals(Term::at({"github", "event_name"}), "pull_request");
    }
    if (test.reads("github.event.pull_request.merged")) {  // No run starts for a closed request.
      return test.rewritten([](const Term& inner) {
        return inner.is_at("github.event.pull_request.merged") ? std::optional(Term::of(false))
                                                               : std::nullopt;
      });
    }
    if (!test.reads("github.event.action") && !test.reads("github.event.label") &&
        !test.reads("github.event.changes")) {
      return test;
    }
    if (test.applies("==") && test.operands()[0].is_at("github.event.label.name") && is_wanted) {
      add_unique(
          notes,
          fmt::format(
              "Adding the label {} started it. Now it runs while a pull request has that label.",
              test.operands()[1].source()));
      return Term::apply(
          "contains",
          {Term::parse_condition("github.event.pull_request.labels.*.name"), test.operands()[1]});
    }
    const auto for_type = [&](const expr::Value& type) {
      return test
          .rewritten([&](const Term& inner) {
            return inner.is_at("github.event.action") ? std::optional(Term::of(type))
                                                      : std::nullopt;
          })
          .as_condition();
    };
    Term otherwise = for_type({});
    if (otherwise.constant() && std::ranges::all_of(types, [&](const std::string& type) {
          return for_type(type) == otherwise;
        })) {
      return otherwise;
    }
    add_unique(notes, fmt::format("`{}` no longer skips it: a matrix plans from a pull request's "
                                  "state, and not from what changed it.",
                                  test.source()));
    return Term::of(is_wanted);
  });
}

Term for_event(const Term& condition, const std::string& event) {
  const bool is_request = event == "pull_request";
  const auto fill = [&](const Term& term) -> std::optional<Term> {
    if (term.is_at("github.event_name")) {
      return Term::of(event);
    }
    const bool is_of_request = term.is_under("github.event.pull_request") ||
                               term.is_at("github.head_ref") || term.is_at("github.base_ref");
    const bool is_of_dispatch = term.is_under("inputs") || term.is_under("github.event.inputs");
    if ((is_of_request && !is_request) || (is_of_dispatch && event != "workflow_dispatch") ||
        (term.is_at("github.event.schedule") && event != "schedule")) {
      return Term();
    }
    return std::nullopt;
  };
  return condition.rewritten(fill).as_condition();
}

Term simplest(const Term& condition, const Strings& events) {
  Term best = condition;
  for (const std::string& event : events) {
    const Term candidate = for_event(condition, event);
    if (candidate.source().size() < best.source().size() &&
        std::ranges::all_of(events, [&](const std::string& other) {
          return for_event(candidate, other) == for_event(condition, other);
        })) {
      best = candidate;
    }
  }
  return best;
}

bool can_hold(const Term& condition, const Workflow& root) {
  Strings notes;
  const Term of_state = without_activity(condition, root, notes);
  return std::ranges::any_of(root.events, [&](const std::string& event) {
    return !for_event(of_state, event).is_always(false);
  });
}

}  // namespace ci_driver::importer
