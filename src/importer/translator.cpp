#include "translator.hpp"

#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/unicode.hpp"
#include "conditions.hpp"

namespace ci_driver::importer {
namespace {

std::string as_variable_name(const Strings& words) {
  return fold_case(replace_all(as_name(join(words, " ")), "-", "_"));
}

Term variable(std::string name) {
  if (!is_word(name, "_") || is_digit(name.front())) {
    throw Inexact("no shell can read the variable `{}`", name);
  }
  return Term::at({"variables", std::move(name)});
}

/// The words of a reference that say what it holds.
Strings telling_words(const Term& reference) {
  Strings path = reference.path();
  if (reference.is_under("params") || reference.is_under("values") ||
      reference.is_under("inputs") || has(path, "inputs")) {
    return {"input", path.back()};
  }
  std::erase(path, "outputs");
  const bool is_name =
      reference.is_under("secrets") || reference.is_under("vars") || reference.is_under("env");
  return {
      path.end() - (is_name || reference.is_under("github.head_ref") || path.size() == 1 ? 1 : 2),
      path.end()};
}

}  // namespace

void note_need(const Term& reference, Draft& draft, Conversion& conversion) {
  add_unique(conversion.needs, reference.path()[1]);
  if (reference.path().size() > 3) {
    add_unique(draft.demands[reference.path()[1]].values, reference.path()[3]);
  }
}

Translator::Translator(const Outline& outline, const Steps& steps, Draft& draft,
                       Conversion& conversion)
    : m_outline(outline),
      m_steps(steps),
      m_draft(draft),
      m_conversion(conversion),
      m_variables(outline.job, steps),
      m_all_text(" PATH HOME " + join(names_of(member(outline.job.node, "env").entries), " ")) {
  for (const Step& step : steps) {
    m_all_text += " " + join(names_of(member(step.node, "env").entries), " ") + " ";
    for (const Term& part : term_in(member(step.node, "run")).parts()) {
      m_all_text += part.constant() ? part.constant()->text() : " ";
    }
  }
}

Term Translator::translate(const Term& term, const Site& site) {
  const Term inlined = site.is_tested ? m_variables.inlined_in_condition(term, site.position)
                                      : m_variables.inlined(term, site.position, site.sees_own_env);
  return inlined.rewritten([&](const Term& inner) {
    if (auto common = for_both(inner, site)) {
      return common;
    }
    return site.part == Part::stages ? for_stage(inner) : for_action(inner, site);
  });
}

std::optional<Term> Translator::for_both(const Term& term, const Site& site) {
  if (term.is_under("matrix")) {
    return m_outline.cells.reference(term);
  }
  if (term.is_under("strategy") || term.is_at("steps")) {
    throw Inexact("it reads `{}`", term.source());
  }
  auto input =
      m_draft.parameters.translate(term, *m_outline.job.root, site.is_tested, m_conversion.notes);
  if (!input || site.part == Part::stages) {
    return input;
  }
  // `check` lets no free parameter into an action's `with`, but leaves the event's text as it is.
  const Term& parameter = input->applies("||") ? input->operands()[0] : *input;
  if (!m_draft.parameters.is_free_text(parameter)) {
    return input;
  }
  return input->rewritten([&](const Term& inner) {
    return inner == parameter
               ? std::optional(Term::at({"github", "event", "inputs", parameter.path().back()}))
               : std::nullopt;
  });
}

const Step* Translator::step_read_by(const Term& reference) const {
  const auto found = std::ranges::find_if(m_steps, [&](const Step& step) {
    return step.node.find("id") && reference.is_under(reference_to(step.node));
  });
  return found == m_steps.end() ? nullptr : &*found;
}

bool Translator::needs_github(const Term& term) const {
  return term.has([&](const Term& inner) {
    const Step* step = step_read_by(inner);
    const bool is_of_kept_job = inner.is_under("needs") && inner.path().size() > 3 &&
                                m_draft.jobs.named(inner.path()[1]).why_kept;
    return inner.is_under("vars") || is_of_kept_job || (step && step->part == Part::setup);
  });
}

std::optional<Term> Translator::for_stage(const Term& term) {
  if (term.applies("hashFiles") || term.is_under("job") || term.is_at("runner") ||
      term.is_at("github")) {
    throw Inexact("no stage can read `{}`", term.source());
  }
  if (term.path().empty()) {
    return m_draft.triggers.translate_schedule(term);
  }
  if (needs_github(term)) {
    const std::string name = variable_for(term);
    export_as(name, term);
    return variable(name);
  }
  if (term.is_under("env") || term.is_under("runner")) {
    return variable(term.is_under("env") ? term.path()[1] : as_variable_name(term.path()));
  }
  if (term.is_under("arguments")) {
    return Term::at({"inputs", term.path().back()});
  }
  if (term.is_under("needs")) {
    note_need(term, m_draft, m_conversion);
  }
  if (term.is_under("steps")) {
    const Step* step = step_read_by(term);
    if (step && step->part == Part::after) {
      throw Inexact("it reads `{}`, of a step that now comes after its stages", term.source());
    }
    return step ? term : Term();
  }
  if (term.is_under("secrets") || term.is_at("github.token")) {
    return secret_for_stage(term);
  }
  return term.is_under("github") ? github_for_stage(term) : term;
}

Term Translator::github_for_stage(const Term& reference) {
  if (reference.is_at("github.workspace")) {
    return Term::at({"workspace"});
  }
  if (is_in_matrix_github(reference)) {
    return reference;
  }
  if (!has(words("action action_path actor_id event_path graphql_url ref_protected repository_id "
                 "repository_owner_id "
                 "retention_days triggering_actor workflow_ref workflow_sha"),
           lower_ascii(reference.path()[1]))) {
    throw Inexact("no stage can read `{}`", reference.source());
  }
  m_conversion.why_not_reused = fmt::format("It reads `{}`.", reference.source());
  return variable(as_variable_name(reference.path()));
}

Term Translator::secret_for_stage(const Term& reference) {
  if (reference.is_at("secrets")) {
    throw Inexact("only a run can tell which secret it reads");
  }
  const std::string name =
      reference.is_under("secrets") ? fold_case(reference.path()[1]) : "GITHUB_TOKEN";
  add_unique(m_secrets, name);
  return Term::at({"secrets", name});
}

/// A cell has one set of outputs, while GitHub keeps each step's apart.
bool Translator::is_only_writer(const Term& output) const {
  const Step* writer = step_read_by(output);
  const std::string& name = output.path().back();
  const auto is_other_output = [&](const Term& other) {
    return other.is_under("steps") && expr::same_name(other.path().back(), name) &&
           step_read_by(other) != writer;
  };
  return writer && writer->part == Part::stages && output.path().size() == 4 &&
         !m_handed_on.find(name) &&
         std::ranges::none_of(references_in(m_outline.job.node), is_other_output) &&
         std::ranges::none_of(m_steps, [&](const Step& step) {
           return &step != writer && writes(step, "GITHUB_OUTPUT", name);
         });
}

std::optional<Term> Translator::for_action(const Term& term, const Site& site) {
  if (term.is_under("touched")) {
    return m_draft.parameters.as_named_value(term);
  }
  if (term.is_under("needs")) {
    Term constant = m_draft.jobs.with_constants(term);
    if (constant.constant() && m_outline.job.needs_passes()) {
      add_unique(m_conversion.notes,
                 fmt::format("`{}` is copied into its Actions steps.", term.source()));
      return constant;
    }
    note_need(term, m_draft, m_conversion);
  }
  // The job's `env` no longer reaches these steps.
  if (const Node* definition =
          term.is_under("env") ? m_variables.of_job(term.path()[1]) : nullptr) {
    return Term::apply("||", {term, translate(term_in(*definition), site)});
  }
  const Step* step = step_read_by(term);
  if (!step || step->part != Part::stages) {
    return !step && term.is_under("steps") ? std::optional(Term()) : std::nullopt;
  }
  if (site.part == Part::setup) {
    return Term();  // That step comes later.
  }
  const std::string name =
      is_only_writer(term) ? term.path().back() : as_name(join(telling_words(term), " "));
  hand_on(name, term);
  return Term::at({"steps", "ci-driver", "outputs", name});
}

void Translator::export_as(const std::string& name, const Term& term) {
  static const Regex credential("(?i)token|secret|password|credential");
  if (credential.found_in(term.source())) {
    throw Inexact("`{}` would reach all its later steps", term.source());
  }
  m_exported[name] = node_of(Term::text_of({translate(term, {m_steps.size(), Part::setup})}));
  add_unique(
      m_conversion.notes,
      fmt::format("A `setup` step passes `{}` to all later steps. It is empty in a local run.",
                  term.source()));
  if (!term.is_under("steps") || term.path().back() != "cache-hit") {
    m_conversion.why_not_reused = "Its stages take values that only GitHub knows.";
  }
}

void Translator::hand_on(const std::string& name, const Term& term) {
  if (!term.is_under("steps") || term.path().back() != name || !is_only_writer(term)) {
    m_handed_on[name] = node_of(term);
  }
}

std::string Translator::variable_for(const Term& term) {
  std::string& name = m_names[term.source()];
  if (!name.empty()) {
    return name;
  }
  const std::vector<Term> references = references_in(node_of(term));
  const std::string base =
      references.empty() ? "VALUE" : as_variable_name(telling_words(references.front()));
  // A script that reads a variable of that name, unset until now, would come to do something else.
  const bool is_reserved =
      !is_letter(base.front()) || base.starts_with("GITHUB_") || base.starts_with("RUNNER_");
  name = is_reserved || has_word(m_all_text, base) ? "THE_" + base : base;
  while (has_word(m_all_text, name)) {
    name += "_";
  }
  m_all_text += " " + name;
  return name;
}

}  // namespace ci_driver::importer
