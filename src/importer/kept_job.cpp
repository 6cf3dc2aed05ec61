#include "kept_job.hpp"

#include "artifacts.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/yaml/emit.hpp"
#include "permissions.hpp"
#include "translator.hpp"

namespace ci_driver::importer {
namespace {

class KeptJobWriter {
public:
  KeptJobWriter(const Job& job, Draft& draft)
      : m_job(job), m_draft(draft), m_conversion{.notes = job.notes} {}

  Conversion write() && {
    const Node body = m_job.places.empty() ? whole_workflow() : one_job();
    note_downloads(m_job, {}, m_draft);
    collect_secrets(body);
    pass_what_edits_change();

    Node file = Node::map_of({{"name", m_job.name}});
    file["on"]["workflow_call"] = interface();
    std::ranges::copy(body.entries, std::back_inserter(file.entries));
    const Workflow& source = m_job.places.empty() ? *m_job.root : *m_job.places.back().workflow;
    m_conversion.kept_file = fmt::format(
        "{}{}.\n# The job `{}` of {} calls it. You can edit it.\n\n{}", k_kept_header,
        printable(source.path()), m_job.name, printable(m_draft.workflows.repository().matrix_file),
        yaml::emit(file, {"jobs", "steps"}));
    const Node permissions = permissions_of(m_job.node, m_draft.workflows, m_conversion.notes);
    const Node secrets = m_secrets.empty() ? Node() : compact(Node::list_of(m_secrets));
    for (const auto& [key, value] : {std::pair("with", m_with), std::pair("secrets", secrets),
                                     std::pair("permissions", permissions)}) {
      if (!value.is_null()) {
        m_conversion.head[key] = value;
      }
    }
    return std::move(m_conversion);
  }

private:
  /// What the matrix knows reaches the file as its inputs, which are texts.
  Term as_input(const Term& reference) {
    if (reference.is_under("needs")) {
      note_need(reference, m_draft, m_conversion);
    }
    Strings words = reference.path();
    std::erase(words, "outputs");
    const std::string name = join({words.begin() + 1, words.end()}, "-");
    const bool is_boolean = m_draft.parameters.is_boolean(reference);
    m_with[name] =
        node_of(is_boolean ? Term::apply("format", {Term::of("{0}"), reference}) : reference);
    const Term input = Term::at({"inputs", name});
    return is_boolean ? Term::apply("fromJSON", {Term::apply("||", {input, Term::of("null")})})
                      : input;
  }

  Node translated(const Node& node) {
    const auto to_inputs = [&](const Term& term) {
      return term.is_under("params") || term.is_under("values") ? std::optional(as_input(term))
                                                                : std::nullopt;
    };
    return rewritten(node, [&](const Term& term) -> std::optional<Term> {
      if (term.is_at("inputs") || term.is_at("github.event.inputs")) {
        return Term::at({"github", "event", "inputs"});
      }
      if (const auto value =
              m_draft.parameters.translate(term, *m_job.root, false, m_conversion.notes)) {
        return value->rewritten(to_inputs);
      }
      if (term.is_under("touched")) {
        return as_input(m_draft.parameters.as_named_value(term));
      }
      return term.is_under("needs") && !m_job.places.empty() ? std::optional(as_input(term))
                                                             : std::nullopt;
    });
  }

  static void unbrace_conditions(Node& owner) {
    if (const Term condition = condition_in(owner); condition.is_always(true)) {
      owner.erase("if");
    } else {
      owner["if"] = condition_node(condition, owner["if"]);
    }
    if (owner.find("steps")) {
      std::ranges::for_each(owner["steps"].items, unbrace_conditions);
    }
  }

  /// With its caller's inputs filled in, a step's `if` may have become a constant.
  static void drop_steps_that_never_run(Node& job) {
    for (std::size_t i = member(job, "steps").items.size(); i-- > 0;) {
      std::vector<Node>& steps = job["steps"].items;
      if (steps.size() > 1 && condition_in(steps[i]).is_always(false)) {
        const Node step = steps[i];
        steps.erase(steps.begin() + static_cast<std::ptrdiff_t>(i));
        job = rewritten(job, as_skipped(step));
      }
    }
  }

  /// The gate is red if a call is skipped, as it may be if all of its jobs are.
  static void add_job_that_runs(Node& jobs) {
    UniqueNames ids(names_of(jobs.entries));
    Node& job = jobs[ids.claim({"called"})];
    remark(job, "The gate expects each call that it planned to run a job.");
    job["runs-on"] = Node::of("ubuntu-24.04");
    job["steps"] = Node::list_of({});
    job["steps"].items.push_back(Node::map_of({{"run", "exit 0"}}));
  }

  Node one_job() {
    Node job = m_job.node;
    job.erase("permissions");                            // It has those of its caller.
    if (const Node* steps = m_job.node.find("steps")) {  // What it inherited goes before them.
      job.erase("steps");
      job["steps"] = *steps;
    }
    const std::vector<Term>& open = m_draft.selections.at(m_job.name).open;
    if (!open.empty()) {
      job.entries.insert(job.entries.begin(), {"if", {}, node_of(conjunction(open))});
    }
    Node body;
    Node& own = body["jobs"][m_job.places.back().job] = translated(job);
    drop_steps_that_never_run(own);
    unbrace_conditions(own);
    if (!open.empty()) {
      add_job_that_runs(body["jobs"]);
    }
    return body;
  }

  Node whole_workflow() {
    Node body;
    for (const char* key : {"permissions", "env", "defaults", "jobs"}) {
      if (const Node* value = m_job.node.find(key)) {
        body[key] = translated(*value);
      }
    }
    for (auto& [id, span, job] : body["jobs"].entries) {
      // It would inherit all that the call is granted for the other jobs.
      if (!body.find("permissions") && !job.find("permissions") && !job.find("uses")) {
        job["permissions"] = compact(Node::map_of({{"contents", "read"}}));
      }
    }
    std::ranges::for_each(body["jobs"].entries, unbrace_conditions, &yaml::Entry::value);
    add_job_that_runs(body["jobs"]);
    return body;
  }

  /// `secrets: inherit` passes on only what this file was given, so it must be given those too.
  void collect_secrets(const Node& owner) {
    for (const Term& reference : references_in(owner)) {
      if (reference.is_at("secrets")) {
        add_unique(m_conversion.notes,
                   "It chooses a secret while it runs. It gets only those that it lists here and "
                   "in its file.");
      } else if (reference.is_under("secrets") && !reference.is_at("secrets.GITHUB_TOKEN")) {
        add_unique(m_secrets, fold_case(reference.path()[1]));
      }
    }
    for (const auto& [id, span, job] : member(owner, "jobs").entries) {
      const Workflow* callee = m_draft.workflows.callee_of(job);
      if (member(job, "secrets").is_scalar() && callee && m_inheritors.insert(callee).second) {
        collect_secrets(callee->root);
      } else if (member(job, "secrets").is_scalar() && !callee) {
        add_unique(m_conversion.notes,
                   "It passed every secret to another repository's workflow. List those that it "
                   "needs, here and in its file.");
      }
    }
  }

  /// An edit of a pull request starts only the jobs that the matrix sees reading what was edited.
  void pass_what_edits_change() {
    const Strings types = texts_in(member(m_job.root->on(), "pull_request.types"));
    const auto pass = [&](const char* name, const char* path) {
      m_with[name] = node_of(Term::apply("toJSON", {Term::parse_condition(path)}));
    };
    if (has(types, "edited")) {
      pass("pull-request-title", "github.event.pull_request.title");
      pass("pull-request-body", "github.event.pull_request.body");
    }
    if (has(types, "labeled") &&
        (m_job.node.find("uses") ||
         contains(all_text(m_job.node), "github.event.pull_request.labels"))) {
      pass("pull-request-labels", "github.event.pull_request.labels.*.name");
    }
  }

  Node interface() {
    Node call;
    for (const std::string& name : names_of(m_with.entries)) {
      call["inputs"][name] = compact(Node::map_of({{"type", "string"}}));
    }
    for (const std::string& name : m_secrets) {
      call["secrets"][name] = compact({});
      call["secrets"][name]["required"] = Node::literal("false");
    }
    for (const std::string& name : m_draft.demands[m_job.name].values) {
      call["outputs"][name]["value"] =
          node_of(Term::at({"jobs", m_job.places.back().job, "outputs", name}));
    }
    return call;
  }

  const Job& m_job;
  Draft& m_draft;
  Conversion m_conversion;
  Node m_with;
  Strings m_secrets;
  std::set<const Workflow*> m_inheritors;
};

}  // namespace

Conversion convert_to_call(const Job& job, Draft& draft) {
  return KeptJobWriter(job, draft).write();
}

}  // namespace ci_driver::importer
