#include "jobs.hpp"

#include "conditions.hpp"
#include "constants.hpp"
#include "paths_filter.hpp"
#include "scope.hpp"
#include "steps.hpp"
#include "summaries.hpp"

namespace ci_driver::importer {
namespace {

using matrix::IfNeeds;

constexpr std::size_t k_most_jobs = 1000;

std::vector<Term> results_are(const Strings& jobs, const char* result) {
  std::vector<Term> tests;
  for (const std::string& job : jobs) {
    tests.push_back(equals(Term::at({"needs", job, "result"}), result));
  }
  return tests;
}

/// A job's own `env` or `defaults`, over its workflow's.
Node merged(Node outer, const Node& inner) {
  if (inner.is_scalar() || outer.is_scalar()) {
    return inner.is_null() ? outer : inner;
  }
  for (const auto& [name, span, value] : inner.entries) {
    outer[name] = value.is_map() ? merged(outer[name], value) : value;
  }
  return outer;
}

/// The job with what it inherits from its workflow and its caller.
Node with_inherited(Node job, const Node& workflow, const Node& caller) {
  if (!job.find("uses")) {
    for (const char* key : {"env", "defaults"}) {
      if (workflow.find(key)) {
        job[key] = merged(member(workflow, key), member(job, key));
      }
    }
  }
  for (const Node* outer : {&workflow, &caller}) {
    if (outer->find("permissions") && !job.find("permissions")) {
      job["permissions"] = member(*outer, "permissions");
    }
  }
  return job;
}

bool has_outputs_of_run(const Term& output) {
  return output.has([](const Term& term) {
    return !term.path().empty() &&
           !has(Strings{"github", "inputs", "touched"}, term.path().front());
  });
}

class Flattener {
public:
  Flattener(const Workflows& workflows, const Kept& kept, UniqueNames& names)
      : m_workflows(workflows), m_kept(kept), m_names(names) {}

  Jobs flatten(const std::vector<const Workflow*>& roots) && {
    for (const Workflow* root : roots) {
      for (const yaml::Entry& job : root->jobs()) {
        ++m_uses_of_id[lower_ascii(job.name)];
      }
    }
    for (const Workflow* root : roots) {
      Job start{.key = root->file, .name = "", .root = root, .places = {}};
      if (const auto why = m_kept.find(root->file); why != m_kept.end()) {
        start.name = m_names.claim({as_name(root->stem())});
        start.node = root->root;
        start.why_kept = why->second;
        m_jobs.all.push_back(std::move(start));
        continue;
      }
      Scope scope{root};
      for (const yaml::Entry& job : root->jobs()) {
        visit(job, scope, start);
      }
    }
    return std::move(m_jobs);
  }

private:
  /// `caller` is the call that started the scope's workflow, or stands for the event.
  const Ending& visit(const yaml::Entry& entry, Scope& scope, const Job& caller) {
    if (const auto known = scope.endings.find(lower_ascii(entry.name));
        known != scope.endings.end()) {
      return known->second;
    }
    if (m_jobs.all.size() >= k_most_jobs) {
      throw UserError("the workflows run more jobs than the limit of {}", k_most_jobs);
    }
    Ending before;
    for (const std::string& need : texts_in(member(entry.value, "needs"))) {
      const Ending& ending = visit(
          *std::ranges::find_if(scope.workflow->jobs(),
                                [&](const auto& job) { return expr::same_name(job.name, need); }),
          scope, caller);
      add_all(before.needs, ending.needs);
      add_all(before.awaited, ending.awaited);
      before.condition = conjunction({before.condition, ending.condition});
    }
    Job job = bound(entry, scope, caller);
    follow(job, before, caller);
    return scope.endings[lower_ascii(entry.name)] = add(std::move(job), entry, scope);
  }

  [[nodiscard]] std::string name_for(const std::string& id, const Scope& scope,
                                     const Job& caller) const {
    constexpr std::size_t longest = 56;
    std::string name = id;
    if (!caller.places.empty()) {
      name = scope.workflow->jobs().size() == 1 ? caller.name : caller.name + "-" + id;
    } else if (m_uses_of_id.at(lower_ascii(id)) > 1 && !expr::same_name(id, caller.root->stem())) {
      name = as_name(caller.root->stem()) + "-" + id;
    }
    return name.size() > longest ? id.substr(0, longest) : name;
  }

  [[nodiscard]] Job bound(const yaml::Entry& entry, const Scope& scope, const Job& caller) const {
    const Term::Rule binding = scope.binding(entry, *caller.root, m_jobs);
    Job job{
        .key = caller.key + "/" + entry.name,
        .name = name_for(entry.name, scope, caller),
        .root = caller.root,
        .places = caller.places,
        .node = rewritten(with_inherited(entry.value, scope.workflow->root, caller.node), binding)};
    job.places.push_back({scope.workflow, entry.name});
    job.tags = caller.tags;
    if (scope.inputs) {
      const std::string stem = scope.workflow->stem();
      job.origin = {scope.workflow->jobs().size() == 1 ? stem : stem + "-" + entry.name,
                    scope.workflow->path(), constant_texts(*scope.inputs)};
      job.node.layout.above.insert(job.node.layout.above.begin(), caller.node.layout.above.begin(),
                                   caller.node.layout.above.end());
    }
    for (const Node& step : member(entry.value, "steps").items) {
      job.open_steps.items.push_back(
          rewritten(with_arguments(step, job.origin.arguments), binding));
    }
    if (const Node* strategy = caller.node.find("strategy")) {
      job.node["strategy"] = *strategy;
    }
    if (const auto why = m_kept.find(job.key); why != m_kept.end()) {
      job.why_kept = why->second;
    }
    job.condition = condition_in(job.node);
    job.node.erase("if");
    job.node.erase("needs");
    return job;
  }

  /// Says with `needs`, `waits-for` and `if-needs` what the job's status functions said.
  void read_status(Job& job, const Ending& before) const {
    const Term yes = Term::of(true);
    const Term no = Term::of(false);
    const Term given = job.condition.reads_status()
                           ? job.condition
                           : conjunction({Term::apply("success", {}), job.condition});
    const Term if_passed = with_status(given, {yes, no});
    const Term if_skipped = with_status(given, {no, no});
    const Term if_failed = with_status(given, {no, yes});
    Strings followed = before.needs;
    add_all(followed, before.awaited);
    const bool takes_something = reads(job.node, "needs") || given.reads("needs") ||
                                 job.node.find("uses") ||
                                 contains(all_text(job.node), "download-artifact");
    if (followed.empty() || (if_failed.is_always(false) && if_skipped.is_always(false))) {
      job.condition = conjunction({before.condition, if_passed});
      job.needs = before.needs;
      job.awaited = before.awaited;
    } else if (if_failed.is_always(false) && if_passed == if_skipped && !takes_something) {
      job.condition = if_passed;
      job.awaited = followed;
    } else if (if_passed.is_always(false) && if_skipped.is_always(false)) {
      job.condition = if_failed;
      job.needs = followed;
      job.if_needs = IfNeeds::failed;
    } else {
      job.needs = followed;
      job.if_needs = IfNeeds::any;
      // `failure()` is also true if a job further back has failed.
      for (std::size_t i = 0; if_failed != if_skipped && i < job.needs.size(); ++i) {
        const Job& need = m_jobs.named(job.needs[i]);
        add_all(job.needs, need.needs);
        add_all(job.needs, need.awaited);
      }
      job.condition = with_status(given, {conjunction(results_are(before.needs, "success")),
                                          disjunction(results_are(job.needs, "failure"))});
      if (!with_status(given, {no, no, yes}).is_always(false)) {
        job.notes.emplace_back("A run that is cancelled no longer starts it.");
      }
    }
  }

  /// A called job also follows whatever its caller follows.
  void follow(Job& job, const Ending& before, const Job& caller) const {
    read_status(job, before);
    job.condition = conjunction({caller.condition, job.condition});
    if (job.needs.empty()) {
      job.needs = caller.needs;
      job.if_needs = caller.if_needs;
      add_all(job.awaited, caller.awaited);
    } else if (!job.needs_passes()) {
      add_all(job.needs, caller.needs);
      add_all(job.awaited, caller.awaited);
      job.condition =
          conjunction({conjunction(results_are(caller.needs, "success")), job.condition});
    }
  }

  Ending add(Job job, const yaml::Entry& entry, const Scope& scope) {
    const Workflow* callee = m_workflows.callee_of(entry.value);
    // A job that its author switched off moves with the others.
    if (!can_hold(job.condition, *job.root) && !condition_in(entry.value).is_always(false)) {
      m_jobs.idle.push_back(job.places.back());
      return {.condition = Term::of(false), .result = Term::of("skipped")};
    }
    const auto others =
        job.places.size() == 1 ? as_summary(entry, *scope.workflow, m_workflows) : std::nullopt;
    if (others) {
      const std::string note = "The gate takes its place." +
                               (others->empty() ? ""
                                                : fmt::format(" No job runs its step '{}' now.",
                                                              join(*others, "' or '")));
      m_jobs.replaced.emplace_back(job.places.back(), note);
      if (callee) {
        m_jobs.replaced.emplace_back(Place{callee, callee->jobs().front().name}, note);
      }
      return {};
    }
    if (job.node.find("uses") && !job.why_kept) {
      job.why_kept = why_not_inlined(job, callee);
    }
    if (callee && !job.why_kept) {
      if (callee->jobs().size() > 1) {
        job.tags.push_back(m_names.claim({job.name}));
      }
      return add_called_jobs(job, *callee, scope);
    }
    if (!job.why_kept && !job.node.find("strategy") && replace_paths_filter(job, m_jobs.areas) &&
        is_emptied(job)) {
      m_jobs.replaced.emplace_back(job.places.back(), job.notes.back());
      return ending_of_filter(job);
    }
    if (job.node.find("secrets") && job.node["secrets"].is_scalar() && scope.secrets) {
      job.node["secrets"] = inherited_secrets(*scope.secrets, callee);
    }
    return add_leaf(std::move(job), callee);
  }

  /// What `secrets: inherit` passes on in a workflow that was given only some.
  static Node inherited_secrets(const Terms& secrets, const Workflow* callee) {
    Node given = Node::map_of({});
    for (const auto& [name, value] : secrets) {
      if (!callee || !find_any_case(member(callee->on(), "workflow_call.secrets"), name)) {
        return Node::of("inherit");
      }
      given[name] = node_of(value);
    }
    return given;
  }

  static std::optional<std::string> why_not_inlined(const Job& call, const Workflow* callee) {
    if (!callee) {
      return "it calls a workflow in another repository";
    }
    const bool is_single = callee->jobs().size() == 1;
    const Node& first = callee->jobs()[0].value;
    if (call.node.find("strategy") && (!is_single || first.find("strategy") || first.find("if"))) {
      return "it is a matrix of calls, and the workflow has several jobs, or an `if` or a matrix "
             "of its own";
    }
    if (call.node.find("concurrency") || (!call.needs_passes() && !is_single)) {
      return fmt::format("its `{}` holds for the called jobs as a whole",
                         call.node.find("concurrency") ? "concurrency" : "if");
    }
    return std::nullopt;
  }

  static bool is_emptied(const Job& job) {
    return job.needs_passes() &&
           std::ranges::all_of(
               member(job.node, "steps").items,
               [](const Node& step) { return action_of(step) == "actions/checkout"; }) &&
           std::ranges::none_of(member(job.node, "outputs").entries, [](const yaml::Entry& output) {
             return has_outputs_of_run(term_in(output.value));
           });
  }

  /// Whether a job may read this one's outputs after it was skipped, when they are empty.
  static bool may_be_read_if_skipped(const Job& job) {
    const bool may_be_skipped =
        !job.condition.is_always(true) || !job.needs.empty() || !job.awaited.empty();
    return may_be_skipped &&
           (job.places.size() > 1 ||
            std::ranges::any_of(job.root->jobs(), [&](const yaml::Entry& other) {
              return condition_in(other.value).reads_status() &&
                     reads(other.value, "needs." + job.places[0].job + ".outputs");
            }));
  }

  static Ending ending_of_filter(const Job& job) {
    Ending ending{job.needs, job.awaited, job.condition};
    const Term runs = may_be_read_if_skipped(job) ? job.condition : Term::of(true);
    ending.result = Term::apply(
        "||", {Term::apply("&&", {job.condition, Term::of("success")}), Term::of("skipped")});
    for (const auto& [name, span, value] : member(job.node, "outputs").entries) {
      const Term text = Term::text_of({term_in(value)});
      ending.outputs[lower_ascii(name)] =
          runs.is_always(true) ? text
                               : Term::apply("||", {Term::apply("&&", {runs, text}), Term::of("")});
    }
    return ending;
  }

  Ending add_leaf(Job job, const Workflow* callee) {
    job.name = m_names.claim({job.name, as_name(job.root->stem() + " " + job.name)});
    Ending ending{.needs = {job.name}, .result = Term::at({"needs", job.name, "result"})};
    const Node& outputs =
        callee ? member(callee->on(), "workflow_call.outputs") : member(job.node, "outputs");
    for (const auto& [name, span, value] : outputs.entries) {
      const Term output = Term::at({"needs", job.name, "outputs", name});
      const bool is_known =
          !callee && !has_outputs_of_run(term_in(value)) && !may_be_read_if_skipped(job);
      ending.outputs[lower_ascii(name)] = is_known ? Term::text_of({term_in(value)}) : output;
      if (const auto text = callee ? std::nullopt : constant_output(job.node, term_in(value))) {
        m_jobs.constants[output.source()] = *text;
      }
    }
    if (job.node.find("uses") && !callee) {
      add_outputs_that_are_read(job, ending);
    }
    m_jobs.all.push_back(std::move(job));
    return ending;
  }

  /// Another repository's workflow declares its outputs where they cannot be read.
  static void add_outputs_that_are_read(const Job& job, Ending& ending) {
    const auto& [workflow, id] = job.places.back();
    for (const Term& reference : references_in(workflow->root)) {
      const Strings& path = reference.path();
      if (path.size() == 4 && reference.is_under(path[0] + "." + id + ".outputs")) {
        ending.outputs[lower_ascii(path[3])] = Term::at({"needs", job.name, "outputs", path[3]});
      }
    }
  }

  Ending add_called_jobs(const Job& call, const Workflow& callee, const Scope& outer) {
    const Node& declared = member(callee.on(), "workflow_call");
    Scope scope{&callee, bind_inputs(member(declared, "inputs"), member(call.node, "with"))};
    scope.secrets = member(call.node, "secrets").is_scalar() ? outer.secrets : Terms();
    for (const auto& [name, span, value] : member(call.node, "secrets").entries) {
      (*scope.secrets)[lower_ascii(name)] = term_in(value);
    }
    const std::size_t first = m_jobs.all.size();
    for (const yaml::Entry& job : callee.jobs()) {
      visit(job, scope, call);
    }
    if (callee.jobs().size() == 1) {
      Ending ending = scope.endings.begin()->second;
      ending.outputs = scope.outputs();
      return ending;
    }
    return ending_of_call(call, std::span(m_jobs.all).subspan(first), scope.outputs());
  }

  /// A call succeeds even if some of its jobs are skipped, so those are only waited for.
  static Ending ending_of_call(const Job& call, std::span<const Job> called, Terms outputs) {
    Ending ending{.outputs = std::move(outputs)};
    for (const Job& job : called) {
      const bool may_be_skipped =
          job.condition != call.condition || job.if_needs == IfNeeds::failed ||
          std::ranges::any_of(job.needs,
                              [&](const auto& need) { return has(ending.awaited, need); });
      (may_be_skipped ? ending.awaited : ending.needs).push_back(job.name);
    }
    if (ending.needs.empty()) {
      ending.needs = call.needs;
      ending.condition = call.condition;
    }
    std::vector<Term> results;
    for (const char* result : {"failure", "cancelled", "success"}) {
      results.push_back(Term::apply(
          "&&", {disjunction(results_are(names_of(called), result)), Term::of(result)}));
    }
    results.push_back(Term::of("skipped"));
    ending.result = Term::apply("||", results);
    return ending;
  }

  const Workflows& m_workflows;
  const Kept& m_kept;
  UniqueNames& m_names;
  std::map<std::string, std::size_t> m_uses_of_id;
  Jobs m_jobs;
};

}  // namespace

bool Jobs::depends_on(const Job& job, const Job& other) const {
  Strings reached{job.name};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    if (const Job& one = named(reached[i]); one.needs_passes()) {
      add_all(reached, one.needs);
    }
  }
  return &job != &other && has(reached, other.name);
}

bool Jobs::is_followed(const Job& job) const {
  return std::ranges::any_of(all, [&](const Job& other) {
    return has(other.needs, job.name) || has(other.awaited, job.name);
  });
}

Term Jobs::with_constants(const Term& term) const {
  return term.rewritten([&](const Term& inner) {
    const auto found = inner.is_under("needs") ? constants.find(inner.source()) : constants.end();
    return found == constants.end() ? std::nullopt : std::optional(Term::of(found->second));
  });
}

Jobs flatten(const std::vector<const Workflow*>& roots, const Workflows& workflows,
             const Kept& kept, UniqueNames& names) {
  return Flattener(workflows, kept, names).flatten(roots);
}

}  // namespace ci_driver::importer
