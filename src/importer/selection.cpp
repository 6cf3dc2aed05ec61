#include "selection.hpp"

#include <ranges>

#include "conditions.hpp"
#include "purpose.hpp"

namespace ci_driver::importer {
namespace {

Term is_one_of_events(const Strings& events) {
  Term is_one = Term::of(false);
  for (const std::string& event : events) {
    is_one = disjunction({is_one, equals(Term::at({"github", "event_name"}), event)});
  }
  return is_one;
}

class Selector {
public:
  Selector(const Jobs& jobs, const Triggers& triggers, const Workflows& workflows)
      : m_jobs(jobs), m_triggers(triggers), m_workflows(workflows) {
    for (const Job& job : std::views::reverse(jobs.all)) {
      if (!job.needs_passes() || m_needed_if_skipped.contains(job.name)) {
        m_needed_if_skipped.insert(job.needs.begin(), job.needs.end());
      }
    }
  }

  Selections select() && {
    for (const Job& job : m_jobs.all) {
      m_selections[job.name] = select(job);
    }
    return std::move(m_selections);
  }

private:
  [[nodiscard]] Selection select(const Job& job) const {
    const bool is_guarded = is_privileged(job.node, m_workflows);
    Selection selection{is_guarded ? job.root->events : m_triggers.events_of(*job.root)};
    std::vector<Term> tests;
    for (const std::string& name : job.needs_passes() ? job.needs : Strings()) {
      const Selection& need = m_selections.at(name);
      std::erase_if(selection.events,
                    [&](const std::string& event) { return !has(need.events, event); });
      selection.open =
          conjunction({conjunction(selection.open), conjunction(need.open)}).conjuncts();
      tests.insert(tests.end(), need.planned.begin(), need.planned.end());
    }
    const Term condition = without_activity(job.condition, *job.root, selection.notes);
    const std::size_t all_events = selection.events.size();
    if (!m_needed_if_skipped.contains(job.name)) {
      const auto is_excluded = [&](const std::string& event) {
        return for_event(condition, event).is_always(false);
      };
      if (!std::ranges::all_of(selection.events, is_excluded)) {
        std::erase_if(selection.events, is_excluded);
      }
    }
    std::vector<Term> own = m_triggers.conditions(*job.root, selection.events);
    // A selector or a trailer can start a job outside its `when`, but not against its `if`.
    if (is_guarded || (selection.events.size() < all_events && reads(job.node, "secrets"))) {
      std::erase_if(
          own, [&](const Term& test) { return simplest(test, selection.events).is_always(true); });
      own.insert(own.begin(), is_one_of_events(selection.events));
    } else if (!has(selection.events, "pull_request") &&
               (reads(job.node, "secrets") || job.node.find("secrets"))) {
      add_unique(own, Term::parse_condition("github.event_name != 'pull_request'"));
    }
    for (const Term& given : condition.conjuncts()) {
      const Term test = simplest(given, selection.events);
      const Term weaker = without_what_only_github_knows(test);
      if (weaker != test || test.reads("needs")) {
        add_unique(selection.open, test);
      }
      own.push_back(weaker.reads("needs") ? Term::of(true) : weaker);
    }
    selection.planned = conjunction({conjunction(tests), conjunction(own)}).conjuncts();
    return selection;
  }

  const Jobs& m_jobs;
  const Triggers& m_triggers;
  const Workflows& m_workflows;
  /// A job with `if-needs` brings these into the plan whatever their `when`, so they keep their
  /// `if`.
  std::set<std::string> m_needed_if_skipped;
  Selections m_selections;
};

}  // namespace

Term Selection::late() const {
  std::vector<Term> tests;
  for (const Term& test : open) {
    if (const Term weaker = without_what_only_github_knows(test); weaker.reads("needs")) {
      tests.push_back(weaker);
    }
  }
  return conjunction(tests);
}

std::vector<Term> Selection::lost() const {
  std::vector<Term> tests;
  std::ranges::copy_if(open, std::back_inserter(tests), is_only_on_github);
  return tests;
}

Selections select_jobs(const Jobs& jobs, const Triggers& triggers, const Workflows& workflows) {
  return Selector(jobs, triggers, workflows).select();
}

void reveal_skips_of_kept_jobs(Jobs& jobs, Selections& selections) {
  for (const Job& kept : jobs.all) {
    const Term runs = conjunction(selections.at(kept.name).open);
    if (!kept.why_kept || runs.is_always(true)) {
      continue;
    }
    const Term result = Term::at({"needs", kept.name, "result"});
    const Term revealed =
        Term::apply("||", {Term::apply("&&", {runs, result}), Term::of("skipped")});
    const auto reveal = [&](const Term& term) {
      return term == result ? std::optional(revealed) : std::nullopt;
    };
    for (Job& reader : jobs.all) {
      if (reader.places.empty() || jobs.depends_on(reader, kept)) {
        continue;
      }
      reader.node = rewritten(reader.node, reveal);
      reader.open_steps = rewritten(reader.open_steps, reveal);
      for (Term& test : selections.at(reader.name).open) {
        test = test.rewritten(reveal);
      }
    }
  }
}

Term own_condition(const Job& job, const Strings& needs, const Selections& selections) {
  std::vector<Term> tests = selections.at(job.name).planned;
  for (const std::string& need : job.needs_passes() ? needs : Strings()) {
    std::erase_if(tests, [&](const Term& test) { return has(selections.at(need).planned, test); });
  }
  return conjunction(tests).rewritten([](const Term& term) -> std::optional<Term> {
    const Term draft = Term::at({"pr", "draft"});
    if (term.applies("==") && term.operands()[0].is_at("github.event.pull_request.draft") &&
        term.operands()[1] == Term::of(false)) {
      return Term::apply("!", {draft});
    }
    if (lower_ascii(term.source()) == "github.event.pull_request.labels.*.name") {
      return Term::at({"pr", "labels"});
    }
    return term.is_at("github.event.pull_request.draft") ? std::optional(draft) : std::nullopt;
  });
}

}  // namespace ci_driver::importer
