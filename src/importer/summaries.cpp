#include "summaries.hpp"

#include "ci_driver/base/regex.hpp"
#include "ci_driver/matrix/shell.hpp"
#include "conditions.hpp"
#include "purpose.hpp"
#include "steps.hpp"

namespace ci_driver::importer {
namespace {

bool is_result(const Term& reference) {
  return reference.is_at("needs") ||
         (reference.is_under("needs") && expr::same_name(reference.path().back(), "result"));
}

bool reads_only_results(const Node& node) {
  return std::ranges::all_of(references_in(node), [](const Term& reference) {
    return is_result(reference) || has(words("env steps inputs"), reference.path().front());
  });
}

/// A script with a word for each of its expressions.
std::string outline_of_script(const Node& step) {
  std::string script;
  for (const Term& part : term_in(member(step, "run")).parts()) {
    script += part.constant() ? part.constant()->text() : "value";
  }
  return script;
}

/// Whether a step does no more than print and compare the results of jobs.
bool only_compares(const Node& step) {
  static const Regex writes(R"((?:[^0-9&>-]|^)>>?\s*"?(?:[\w/.~]|\$\{?(?:[^G{]|G[^I])))");
  static const Regex reads_more(
      R"((\[|\btest|!)\s+-[defrsx]\s|\bgrep\s+-\w*[rR]|GITHUB_(EVENT|REF|HEAD|BASE|ACTOR))");
  static const Strings words_of_shell = words("if then elif else fi while do done ! { } esac");
  static const Strings programs =
      words("echo printf jq grep test [ [[ exit true false set for case : read local -z -n");
  const std::string script = outline_of_script(step);
  const auto is_harmless = [](const Strings& command) {
    const auto program = std::ranges::find_if(command, [](const std::string& word) {
      return !has(words_of_shell, word) && !has(word, '=');
    });
    // The scanner takes `&&` and `||` inside `[[ ]]` for the end of a command.
    return program == command.end() || has(programs, *program) || has(command, "]]") ||
           has(command, "!=") || has(command, "==");
  };
  return !writes.found_in(script) && !reads_more.found_in(script) && reads_only_results(step) &&
         std::ranges::all_of(matrix::scan_shell(script).commands, is_harmless);
}

/// Whether a job's `if`, or that of a job before it, can skip it while all is well.
bool may_be_skipped(const std::string& id, const Workflow& workflow) {
  Strings reached{id};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Node* job = find_any_case(member(workflow.root, "jobs"), reached[i]);
    const Term condition = job ? condition_in(*job) : Term::of(true);
    if (!holds_if_all_is_well(condition)) {
      return true;
    }
    if (job && !condition.reads_status()) {
      add_all(reached, texts_in(member(*job, "needs")));
    }
  }
  return false;
}

/// The gate takes a job that its `if` skips for no failure. A line that tells `success` from
/// `skipped` may not.
bool minds_a_skip(const Node& summary, const Node& steps, const Workflow& workflow) {
  static const Regex names_a_job(R"(needs\.[\w-]+\.result)");
  const Strings lines = lines_of(all_text(member(summary, "if")) + "\n" + all_text(steps));
  return std::ranges::any_of(texts_in(member(summary, "needs")), [&](const std::string& need) {
    const auto is_strict_line = [&](const std::string& line) {
      return has_word(line, "success") != has_word(line, "skipped") &&
             (contains(line, "needs." + need + ".") || !names_a_job.found_in(line));
    };
    const auto is_strict_action = [&](const Node& step) {
      const std::string& allowed = member(step, "with.allowed-skips").text;
      return action_of(step) == "re-actors/alls-green" && !has(words(allowed, ", \n\"[]"), need) &&
             !contains(lower_ascii(allowed), "tojson(needs)");
    };
    return may_be_skipped(need, workflow) && (std::ranges::any_of(lines, is_strict_line) ||
                                              std::ranges::any_of(steps.items, is_strict_action));
  });
}

}  // namespace

std::optional<Strings> as_summary(const yaml::Entry& job, const Workflow& workflow,
                                  const Workflows& workflows) {
  static const Regex named("(?i)summary|gate|status|required|all.?green|all.?pass");
  static const Regex may_fail(R"(\b(exit|test|false|grep)\b|jq\s+(-e|--exit)|(?m:^\s*\[))");
  const Workflow* callee = workflows.callee_of(job.value);
  const bool is_last = std::ranges::none_of(
      workflow.jobs(), [&](const yaml::Entry& other) { return is_needed(job.name, other.value); });
  const Term condition = condition_in(job.value);
  if (!is_last || !condition.reads_status() ||
      std::ranges::none_of(references_in(job.value), is_result) ||
      !reads_only_results(member(job.value, "env")) ||
      !reads_only_results(member(job.value, "with")) ||
      condition.has([](const Term& term) { return term.applies("failure"); }) ||
      (callee && callee->jobs().size() > 1)) {
    return std::nullopt;
  }
  bool judges = false;
  Strings others;
  const Node& steps = member(callee ? callee->jobs()[0].value : job.value, "steps");
  for (const Node& step : steps.items) {
    const std::string action = action_of(step);
    const bool is_handed_all = named.found_in(job.name) && !judges &&
                               std::ranges::any_of(references_in(step), [](const Term& reference) {
                                 return reference.is_at("needs");
                               });
    if (action == "re-actors/alls-green" || (action.empty() && only_compares(step))) {
      judges |= !action.empty() || may_fail.found_in(outline_of_script(step));
    } else if (is_handed_all ||
               (!action.empty() && contains(member(step, "if").text, "failure()"))) {
      judges |= is_handed_all;
      others.push_back(title_of(step));
    } else if (action != "actions/checkout" || !named.found_in(job.name)) {
      return std::nullopt;
    }
  }
  return judges && !minds_a_skip(job.value, steps, workflow) ? std::optional(others) : std::nullopt;
}

}  // namespace ci_driver::importer
