#include "triggers.hpp"

#include "filters.hpp"

namespace ci_driver::importer {
namespace {

Term event_is_not(const char* name) {
  return Term::apply("!=", {Term::at({"github", "event_name"}), Term::of(name)});
}

/// The branches or the tags whose pushes start a workflow. With a filter of only the other kind,
/// there is none.
Strings refs_of(const Workflow& root, const std::string& kind) {
  const Node* push = root.on().find("push");
  if (!push) {
    return {};
  }
  const bool has_other = filter_of(*push, kind == "tags" ? "branches" : "tags").has_value();
  return filter_of(*push, kind).value_or(has_other ? Strings() : Strings{"**"});
}

Strings without_negations(Strings patterns) {
  std::erase_if(patterns, [](const std::string& pattern) { return pattern.starts_with('!'); });
  return patterns;
}

bool is_presubmit(const Strings& events) {
  return has(events, "pull_request") || has(events, "merge_group");
}

bool covers_requests_by_pushes(const Workflow& root) {
  return !is_presubmit(root.events) && has(refs_of(root, "branches"), "**");
}

Strings notes_on_settings(const Workflow& root) {
  Strings notes;
  const Strings& events = root.events;
  const Strings types = texts_in(member(root.on(), "pull_request.types"));
  if (has(events, "pull_request") && !types.empty() &&
      (!has(types, "synchronize") || has(types, "edited"))) {
    notes.emplace_back(
        "Its `pull_request.types` are gone. Each push to a pull request starts it, and an edit "
        "does if "
        "it changes what the matrix reads.");
  }
  if (root.root.find("concurrency")) {
    notes.emplace_back(
        "Its workflow's `concurrency` is gone. A push to a pull request cancels that request's "
        "earlier "
        "run, and no other run waits or is cancelled.");
  }
  if (filter_of(member(root.on(), "merge_group"), "branches")) {
    notes.emplace_back("It now runs in the merge queue of every branch.");
  }
  for (const Node& entry : member(root.on(), "schedule").items) {
    if (entry.find("timezone")) {
      add_unique(notes, "Its schedule has lost its `timezone`, and is in UTC.");
    }
  }
  return notes;
}

/// The patterns for the files that pass none of the filters. They may match fewer.
Strings outside_of_all(const std::vector<Strings>& filters) {
  const auto ignores = [](const Strings& filter) { return filter.front() == "**"; };
  Strings patterns{"**"};
  if (const auto wide = std::ranges::find_if(filters, ignores); wide != filters.end()) {
    patterns.clear();
    for (const std::string& pattern : *wide) {
      const auto has_it = [&](const Strings& other) {
        return !ignores(other) || has(other, pattern);
      };
      if (pattern.starts_with('!') && std::ranges::all_of(filters, has_it)) {
        patterns.push_back(pattern.substr(1));
      }
    }
  }
  if (patterns.empty()) {
    return {};
  }
  for (const Strings& filter : filters) {
    for (const std::string& pattern :
         without_negations({filter.begin() + (ignores(filter) ? 1 : 0), filter.end()})) {
      add_unique(patterns, "!" + pattern);
    }
  }
  return patterns;
}

}  // namespace

Triggers::Triggers(const std::vector<const Workflow*>& roots, const Jobs& jobs,
                   const Repository& repository)
    : m_had_presubmit(std::ranges::any_of(roots, is_presubmit, &Workflow::events)),
      m_branches{repository.default_branch} {
  for (const auto& [name, patterns] : jobs.areas) {
    m_areas[m_area_names.claim({name})] = compact(Node::list_of(patterns));
  }
  for (const Workflow* root : roots) {
    m_notes[root] = notes_on_settings(*root);
    add_all(m_events, root->events);
    if (covers_requests_by_pushes(*root)) {
      m_notes[root].emplace_back(
          m_had_presubmit
              ? "Only a push starts it, so the gate of a pull request does not wait for it. Add "
                "`presubmit` to its `when` if that should."
              : "It ran for a push to any branch. Now it runs for a pull request too, even from a "
                "fork, whose gate would otherwise pass with nothing tested.");
    }
    add_refs(*root);
    add_schedules(*root);
  }
  add_areas(roots, repository.files);
}

Strings Triggers::events_of(const Workflow& root) const {
  Strings events = root.events;
  if (!m_had_presubmit && covers_requests_by_pushes(root)) {
    events.emplace_back("pull_request");
  }
  return events;
}

void Triggers::add_refs(const Workflow& root) {
  for (const auto& [kind, all] : {std::pair("branches", &m_branches), std::pair("tags", &m_tags)}) {
    add_all(*all, without_negations(refs_of(root, kind)));
  }
}

void Triggers::add_schedules(const Workflow& root) {
  for (const Node& entry : member(root.on(), "schedule").items) {
    const std::string cron = join(words(member(entry, "cron").text), " ");
    const auto known =
        std::ranges::find(m_schedules, cron, &std::pair<std::string, std::string>::first);
    const Strings fields = words(cron);
    if (known == m_schedules.end()) {
      m_schedules.emplace_back(cron, m_schedule_names.claim({as_name(root.stem())}));
    } else if (!known->second.starts_with("at-") && parse_unsigned(fields[0]) &&
               parse_unsigned(fields[1])) {
      known->second = m_schedule_names.claim(
          {fmt::format("at-{:0>2}{:0>2}", fields[1], fields[0])});  // Workflows share it.
    }
    add_unique(m_crons[&root], cron);
  }
}

std::string Triggers::area_with(const Strings& patterns, const Workflow& root) {
  for (const auto& [name, span, area] : m_areas.entries) {
    if (texts_in(area) == patterns) {
      return name;
    }
  }
  const bool is_all = patterns == Strings{"**"};
  std::string name = m_area_names.claim({is_all ? "everything" : as_name(root.stem())});
  m_areas[name] = compact(Node::list_of(patterns));
  return name;
}

/// A file that is in no job's areas starts every job. So either the jobs that had no filter list an
/// area of everything, or the files that pass no filter are ignored.
void Triggers::add_areas(const std::vector<const Workflow*>& roots, const Strings& files) {
  std::vector<std::pair<const Workflow*, Strings>> of_requests;
  std::vector<Strings> filters;
  for (const Workflow* root : roots) {
    if (is_presubmit(events_of(*root))) {
      const char* event = is_presubmit(root->events) ? "pull_request" : "push";
      auto filter = filter_of(member(root->on(), event), "paths");
      if (filter && has(root->events, "merge_group")) {  // The queue has no path filter.
        m_request_areas[root] = area_with(path_patterns(*filter, files, m_notes[root]), *root);
        filter.reset();
      }
      of_requests.emplace_back(root,
                               path_patterns(filter.value_or(Strings{"**"}), files, m_notes[root]));
      add_unique(filters, of_requests.back().second);
    }
  }
  if (!filters.empty()) {
    m_ignore = outside_of_all(filters);
  }
  const bool is_said_by_ignore = filters.size() == 1 &&
                                 without_negations(filters[0]) == Strings{"**"} &&
                                 filters[0][0] == "**";
  for (const auto& [root, patterns] : is_said_by_ignore ? decltype(of_requests)() : of_requests) {
    m_presubmit_areas[root] = area_with(patterns, *root);
  }
  for (const Workflow* root : roots) {
    if (const auto filter = filter_of(member(root->on(), "push"), "paths")) {
      m_push_areas[root] = area_with(path_patterns(*filter, files, m_notes[root]), *root);
    }
  }
}

bool Triggers::has_named_schedules() const {
  return m_schedules.size() > 1;
}

Node Triggers::when(const Workflow& root, const Strings& events) const {
  Strings tiers;
  if (is_presubmit(events)) {
    tiers.emplace_back("presubmit");
  }
  if (has(events, "push") || has(events, "workflow_dispatch")) {
    tiers.emplace_back("postsubmit");
  }
  const Strings crons =
      has(events, "schedule") && m_crons.contains(&root) ? m_crons.at(&root) : Strings();
  if (tiers.size() == 2 && crons.size() == m_schedules.size()) {
    return {};
  }
  for (const auto& [cron, name] : m_schedules) {
    if (has(crons, cron)) {
      add_unique(tiers, crons.size() == m_schedules.size() ? "nightly" : name);
    }
  }
  return one_or_list(tiers);
}

Term Triggers::passes_push_filters(const Workflow& root) const {
  const Term name = Term::at({"github", "ref_name"});
  const auto passes = [&](const char* kind, const Strings& all) {
    const Strings own = refs_of(root, kind);
    const bool has_all =
        own == without_negations(own) &&
        std::ranges::all_of(all, [&](const std::string& ref) { return has(own, ref); });
    return has_all ? Term::of(true) : passes_filter(name, own);
  };
  Term of_branch = passes("branches", m_branches);
  if (const auto area = m_push_areas.find(&root); area != m_push_areas.end()) {
    of_branch = conjunction({of_branch, Term::at({"touched", area->second})});
  }
  const Term of_tag = passes("tags", m_tags);
  if (m_tags.empty() || of_tag == of_branch) {
    return of_branch;
  }
  const Term is_tag = equals(Term::at({"github", "ref_type"}), "tag");
  return disjunction(
      {conjunction({is_tag, of_tag}), conjunction({Term::apply("!", {is_tag}), of_branch})});
}

std::vector<Term> Triggers::conditions(const Workflow& root, const Strings& events) const {
  std::vector<Term> tests;
  // Two events share each tier, so a job with only one must test for the other. It need not if no
  // old workflow had a merge queue or a dispatch: whoever starts to use one wants it to run CI.
  for (const auto& [own, other] :
       {std::pair("pull_request", "merge_group"), std::pair("push", "workflow_dispatch")}) {
    if (has(events, own) && !has(events, other) && has(m_events, other)) {
      tests.push_back(event_is_not(other));
    } else if (has(events, other) && !has(events, own)) {
      tests.push_back(event_is_not(own));
    }
  }
  if (has(events, "push")) {
    tests.push_back(disjunction({event_is_not("push"), passes_push_filters(root)}));
  }
  if (const auto area = m_request_areas.find(&root); area != m_request_areas.end()) {
    tests.push_back(
        disjunction({event_is_not("pull_request"), Term::at({"touched", area->second})}));
  }
  const auto bases = filter_of(member(root.on(), "pull_request"), "branches");
  if (bases && has(events, "pull_request")) {
    const Term base = Term::at({"github", "base_ref"});
    tests.push_back(disjunction({Term::apply("!", {base}), passes_filter(base, *bases)}));
  }
  return conjunction(tests).conjuncts();
}

std::optional<std::string> Triggers::area_of(const Workflow& root) const {
  const auto found = m_presubmit_areas.find(&root);
  return found == m_presubmit_areas.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Term> Triggers::translate_schedule(const Term& term) const {
  if ((!term.applies("==") && !term.applies("!=")) ||
      !term.operands()[0].is_at("github.event.schedule") || !term.operands()[1].constant()) {
    return std::nullopt;
  }
  for (const auto& [cron, name] : m_schedules) {
    if (words(cron) == words(term.operands()[1].constant()->text())) {
      const Term is_it = has_named_schedules() ? equals(Term::at({"schedule"}), name)
                                               : equals(Term::at({"tier"}), "nightly");
      return term.applies("==") ? is_it : Term::apply("!", {is_it});
    }
  }
  return std::nullopt;
}

void Triggers::write_events(Node& matrix) const {
  if (m_branches != Strings{"main"}) {
    matrix["branches"] = compact(Node::list_of(m_branches));
  }
  if (!m_tags.empty()) {
    matrix["git-tags"] = compact(Node::list_of(m_tags));
  }
  for (const auto& [cron, name] : m_schedules) {
    (has_named_schedules() ? matrix["nightly"][name] : matrix["nightly"]) = Node::of(cron);
  }
}

void Triggers::write_areas(Node& matrix) const {
  if (!m_ignore.empty()) {
    matrix["ignore"] = compact(Node::list_of(m_ignore));
    remark(matrix["ignore"], "These passed none of the old workflows' path filters.");
  }
  if (!m_areas.is_null()) {
    matrix["areas"] = m_areas;
  }
}

}  // namespace ci_driver::importer
