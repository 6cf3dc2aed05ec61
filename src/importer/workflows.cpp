#include "workflows.hpp"

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/yaml/comments.hpp"
#include "ci_driver/yaml/parse.hpp"
#include "purpose.hpp"
#include "refusals.hpp"

namespace ci_driver::importer {
namespace {

constexpr std::size_t k_deepest_call = 10;  // GitHub's limit.

/// GitHub reads an unquoted `3.10` as the number 3.1, where a matrix would keep the text.
void respell_numbers(Node& node) {
  if (node.bare && !contains(node.text, "${{")) {
    const std::string written = std::exchange(node.text, term_in(node).constant()->text());
    if (written != node.text && node.comment.empty()) {
      node.comment = fmt::format("GitHub reads {} as this number.", written);
    }
  }
  std::ranges::for_each(node.items, respell_numbers);
  std::ranges::for_each(node.entries, respell_numbers, &yaml::Entry::value);
}

/// For a job, a step or an action's `runs`.
void brace_conditions(Node& owner) {
  if (owner.find("if")) {
    owner["if"] = node_of(Term::parse_condition(owner["if"].text), owner["if"]);
  }
  if (owner.find("steps")) {
    std::ranges::for_each(owner["steps"].items, brace_conditions);
  }
}

void normalise(Node& root) {
  yaml::attach_comments(root);
  respell_numbers(root["jobs"]);
  for (const char* key : {"env", "on"}) {
    if (root.find(key)) {
      respell_numbers(root[key]);
    }
  }
  for (const std::string& event : texts_in(Node(root["on"]))) {
    root["on"].items.clear();
    root["on"][event] = {};
  }
  std::ranges::for_each(root["jobs"].entries, brace_conditions, &yaml::Entry::value);
}

std::optional<std::string> called_file(const Node& job) {
  const std::string start = "./" + std::string(k_workflow_folder);
  const std::string& uses = member(job, "uses").text;
  return uses.starts_with(start) ? std::optional(uses.substr(start.size())) : std::nullopt;
}

}  // namespace

const Workflow& Workflows::read(const std::string& file) {
  const auto [place, is_new] = m_read.try_emplace(file, Workflow{file, {}});
  Workflow& workflow = place->second;
  if (!is_new) {
    return workflow;
  }
  Diagnostics diagnostics;
  if (auto root = yaml::parse(workflow.path(), m_repository.workflows.at(file), diagnostics)) {
    workflow.root = std::move(*root);
    check_workflow(workflow.root, diagnostics);
  }
  if (!diagnostics.has_errors()) {
    normalise(workflow.root);
    m_reading.push_back(file);
    for (const yaml::Entry& job : workflow.jobs()) {
      check_callee(job.value, diagnostics);
    }
    m_reading.pop_back();
  }
  workflow.is_refused = diagnostics.has_errors();
  if (!workflow.is_refused) {
    workflow.callees = called_by(workflow.root);
    workflow.events = ci_events_of(workflow);
  }
  for (const Diagnostic& finding : diagnostics.all()) {
    m_refusals.error(finding.span, finding.message, finding.hint);
  }
  return workflow;
}

void Workflows::check_callee(const Node& job, Diagnostics& diagnostics) {
  const auto file = called_file(job);
  if (!file) {
    return;
  }
  const Span& span = member(job, "uses").span;
  if (!m_repository.workflows.contains(*file)) {
    diagnostics.error(span, "there is no such workflow");
  } else if (has(m_reading, *file)) {
    diagnostics.error(span,
                      fmt::format("calls form a cycle: {} -> {}", join(m_reading, " -> "), *file));
  } else if (m_reading.size() >= k_deepest_call) {
    diagnostics.error(span, fmt::format("calls nest deeper than the limit of {}", k_deepest_call));
  } else if (const Workflow& callee = read(*file); callee.is_refused) {
    diagnostics.error(span, fmt::format("GitHub would refuse {}, and so this workflow", *file));
  } else {
    check_call(job, callee.on(), diagnostics);
  }
}

const Workflow* Workflows::callee_of(const Node& job) const {
  const auto file = called_file(job);
  return file ? &m_read.at(*file) : nullptr;
}

std::vector<const Workflow*> Workflows::called_by(const Node& owner) const {
  std::vector<const Workflow*> called;
  const auto add = [&](const Node& job) {
    if (const Workflow* callee = callee_of(job)) {
      add_unique(called, callee);
      add_all(called, callee->callees);
    }
  };
  add(owner);
  std::ranges::for_each(member(owner, "jobs").entries, add, &yaml::Entry::value);
  return called;
}

std::string Workflows::scripts_named_in(const Node& step) {
  std::string texts;
  for (const std::string& word : words(member(step, "run").text, " \t\n;&|()\"'")) {
    const std::string name =
        word.substr(word.starts_with('$') || has(word, '}') ? word.find('/') + 1 : 0);
    if (!name.ends_with(".sh") && !name.ends_with(".py") && !name.starts_with("./")) {
      continue;
    }
    const std::string path =
        (fs::path(member(step, "working-directory").text) / name).lexically_normal();
    const auto [script, is_new] = m_scripts.try_emplace(path);
    if (is_new && has(m_repository.files, path)) {
      script->second = decode_text(m_repository.read(path));
    }
    texts += script->second + "\n";
  }
  return texts;
}

const Node* Workflows::composite_of(const Node& step) {
  const std::string& uses = member(step, "uses").text;
  static const Node known = yaml::parse_template("importer/composites.yaml");
  if (!uses.starts_with("./")) {
    return known.find(lower_ascii(uses));
  }
  const auto [place, is_new] = m_actions.try_emplace(uses);
  for (const char* name : {"action.yml", "action.yaml"}) {
    const std::string path = (fs::path(uses) / name).lexically_normal();
    if (!is_new || !has(m_repository.files, path)) {
      continue;
    }
    // An action with an error stays an action, and fails in its step as it did before.
    Diagnostics diagnostics;
    Node action = yaml::parse(path, m_repository.read(path), diagnostics).value_or(Node());
    check_composite(action, diagnostics);
    if (!diagnostics.has_errors() && member(action, "runs.using").text == "composite") {
      yaml::attach_comments(action);
      respell_numbers(action);
      brace_conditions(action["runs"]);
      place->second = std::move(action);
    }
    break;
  }
  return place->second.is_null() ? nullptr : &place->second;
}

}  // namespace ci_driver::importer
