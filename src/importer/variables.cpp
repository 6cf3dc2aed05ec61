#include "variables.hpp"

#include "arrangement.hpp"

namespace ci_driver::importer {

Variables::Variables(const Job& job, const Steps& steps)
    : m_env(member(job.node, "env")), m_steps(steps) {
  if (m_env.is_scalar() || std::ranges::any_of(steps, [](const Step& step) {
        return member(step.node, "env").is_scalar();
      })) {
    throw Inexact("an expression gives all of an `env`");
  }
}

bool Variables::is_set_before(const std::string& name, std::size_t position) const {
  return std::ranges::any_of(std::span(m_steps).first(position),
                             [&](const Step& step) { return writes(step, "GITHUB_ENV", name); });
}

std::optional<Term> Variables::value_of(const std::string& name, std::size_t position,
                                        bool sees_own) const {
  const bool has_own = sees_own && position < m_steps.size();
  if (const Node* own = has_own ? member(m_steps[position].node, "env").find(name) : nullptr) {
    return Term::text_of({inlined(term_in(*own), position, false)});
  }
  if (is_set_before(name, position)) {
    return std::nullopt;
  }
  if (const Node* definition = of_job(name)) {
    return Term::text_of({term_in(*definition)});
  }
  // The context lacks the runner's own variables, and on Linux it minds case.
  static const Regex of_runner("^(HOME|PATH|PWD|USER|CI|GITHUB_.*|RUNNER_.*)$");
  const bool is_absent = position == 0 || of_runner.found_in(name) || find_any_case(m_env, name);
  return is_absent ? std::optional(Term()) : std::nullopt;
}

Term Variables::inlined(const Term& term, std::size_t position, bool sees_own) const {
  return term.rewritten([&](const Term& inner) {
    if (inner.is_at("env")) {
      throw Inexact("it reads all of `env`");
    }
    return inner.is_under("env") ? value_of(inner.path()[1], position, sees_own) : std::nullopt;
  });
}

Term Variables::inlined_in_condition(const Term& condition, std::size_t position) const {
  return condition.rewritten([&](const Term& term) -> std::optional<Term> {
    if (!term.is_under("env")) {
      return std::nullopt;
    }
    const Term value = inlined(term, position);
    const bool is_own =
        position < m_steps.size() && member(m_steps[position].node, "env").find(term.path()[1]);
    return value.constant() && position > 0 && of_job(term.path()[1]) && !is_own ? term : value;
  });
}

bool writes(const Step& step, std::string_view file, const std::string& name) {
  if (!step.is_run()) {
    const std::string& script = step.with("script").text;
    const std::optional<Regex> sets = role_of(step.node).sets;
    return (contains(script, "exportVariable") && has_word(script, name)) ||
           (file == "GITHUB_ENV" && sets && sets->found_in(name));
  }
  static const Regex copies_a_file(R"(\b(cat|grep|python3?|jq)\s[^<\n]*>>\s*"?\$\{?GITHUB_ENV)");
  static const Regex spells_a_name(R"(\w(=|<<))");
  const auto has_setting = [&](const std::string& script) {
    return contains(script, file) &&
           has_word(replace_all(replace_all(script, "<<", "="), "=", "= "), name + "=");
  };
  const auto sets_unseen_names = [](const std::string& line) {
    return copies_a_file.found_in(line) && !spells_a_name.found_in(line);
  };
  return has_setting(step.script()) ||
         (contains(step.named_scripts, file) && has_word(step.named_scripts, name)) ||
         (file == "GITHUB_ENV" && contains(step.script(), file) &&
          std::ranges::any_of(lines_of(step.script()), sets_unseen_names));
}

std::optional<std::string> path_in_workspace(const Term& path) {
  std::vector<Term> parts = path.parts();
  if (parts.front().is_at("github.workspace")) {
    parts.front() = Term::of(".");
  }
  const bool is_known = std::ranges::all_of(parts, [](const Term& part) {
    return part.constant() ? !has(part.constant()->text(), '$') : part.is_under("matrix");
  });
  const std::string text = Term::text_of(parts).as_template();
  Strings names = words(text, "/");
  std::erase(names, ".");
  if (!is_known || text.find_first_of("/~!") == 0 || has(names, "..")) {
    return std::nullopt;
  }
  return names.empty() ? "." : join(names, "/");
}

std::vector<Term> lines_in(const Term& text) {
  std::vector<Term> lines;
  for (const std::string& line : lines_of(text.as_template())) {
    lines.push_back(Term::parse_value(line));
  }
  return lines;
}

}  // namespace ci_driver::importer
