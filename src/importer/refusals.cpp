// The keys and contexts are those of GitHub's schema, workflow-v1.0.json in
// actions/languageservices.
#include "refusals.hpp"

#include <map>

#include "ci_driver/base/suggest.hpp"
#include "ci_driver/expr/template.hpp"
#include "ci_driver/matrix/trigger.hpp"

namespace ci_driver::importer {
namespace {

constexpr std::string_view k_events =
    "branch_protection_rule check_run check_suite create delete deployment deployment_status "
    "discussion discussion_comment fork gollum image_version issue_comment issues label "
    "merge_group milestone page_build project project_card project_column public pull_request "
    "pull_request_comment pull_request_review pull_request_review_comment pull_request_target push "
    "registry_package release repository_dispatch schedule status watch workflow_call "
    "workflow_dispatch workflow_run";
constexpr std::string_view k_in_workflow = "github inputs vars secrets";
constexpr std::string_view k_in_job_condition = "github inputs vars needs";
constexpr std::string_view k_in_job = "github inputs vars needs strategy matrix secrets";
constexpr std::string_view k_in_job_on_runner =
    "github inputs vars needs strategy matrix secrets env job runner";
constexpr std::string_view k_in_step_condition =
    "github inputs vars needs strategy matrix steps job runner env";
constexpr std::string_view k_in_step =
    "github inputs vars needs strategy matrix steps job runner env secrets";
constexpr std::string_view k_in_action = "github inputs strategy matrix steps job runner env";

class WorkflowChecker {
public:
  explicit WorkflowChecker(Diagnostics& diagnostics) : m_diagnostics(diagnostics) {}

  void check_root(const Node& root) {
    if (!check_keys(
            root, "a workflow",
            "on name description run-name defaults env permissions concurrency cache-mode jobs")) {
      return;
    }
    require(root, "on", root.span, "a workflow");
    require(root, "jobs", root.span, "a workflow");
    check_triggers(member(root, "on"));
    check_permissions(member(root, "permissions"));
    check_variables(member(root, "env"));
    for (const char* key : {"env", "concurrency", "defaults"}) {
      check_texts(member(root, key), k_in_workflow);
    }
    check_texts(member(root, "on.workflow_call"), "github inputs vars jobs");
    const Node& jobs = member(root, "jobs");
    if (!jobs.is_null() && jobs.entries.empty()) {
      m_diagnostics.error(jobs.span, "'jobs' must map at least one id to a job");
    }
    for (const yaml::Entry& job : jobs.entries) {
      check_job(job);
      check_needs(jobs, job);
    }
  }

  void check_steps(const Node& steps) {
    if (!steps.is_null() && steps.items.empty()) {
      m_diagnostics.error(steps.span, "'steps' must list at least one step");
    }
    Strings ids;
    for (const Node& step : steps.items) {
      check_step(step);
      const Node& id = member(step, "id");
      if (id.is_scalar() && (!expr::is_member_name(id.text) || has(ids, lower_ascii(id.text)))) {
        m_diagnostics.error(id.span, expr::is_member_name(id.text) ? "another step has this id"
                                                                   : "this cannot be a step's id");
      }
      ids.push_back(lower_ascii(id.text));
    }
  }

  void check_texts(const Node& node, std::string_view contexts, bool is_condition = false) {
    for (const Node& item : node.items) {
      check_texts(item, contexts);
    }
    for (const yaml::Entry& entry : node.entries) {
      check_texts(entry.value, contexts);
    }
    try {
      if (contains(node.text, "${{")) {
        check_contexts(node, expr::Template::parse(node.text, k_dialect), contexts);
      } else if (is_condition && !trim(node.text).empty()) {
        check_contexts(node, expr::Template::parse_condition(node.text, k_dialect), contexts);
      }
    } catch (const SyntaxError& error) {
      m_diagnostics.error(yaml::locate(node.span, node.text, error.offset, error.length),
                          fmt::format("bad expression: {}", error.what()));
    }
  }

private:
  static constexpr auto k_dialect = expr::Expression::Dialect::github;

  void check_contexts(const Node& node, const expr::Template& text, std::string_view contexts) {
    for (const auto& [before, expression, offset] : text.parts()) {
      for (const expr::Reference& reference :
           expression ? expression->references() : std::vector<expr::Reference>()) {
        if (const expr::Name& root = reference.root();
            !has(words(contexts), lower_ascii(root.name))) {
          m_diagnostics.error(yaml::locate(node.span, node.text, offset + root.offset, root.length),
                              fmt::format("GitHub has no '{}' here", root.name),
                              suggest(root.name, words(contexts)));
        }
      }
    }
  }

  /// Returns whether `node` is a map.
  bool check_keys(const Node& node, std::string_view what, std::string_view keys) {
    if (!node.is_map()) {
      m_diagnostics.error(node.span, fmt::format("{} must be a map", what));
    }
    for (const auto& [name, span, value] : node.entries) {
      if (!has(words(keys), name)) {
        m_diagnostics.error(span, fmt::format("{} has no key '{}'", what, name),
                            suggest(name, words(keys)));
      }
    }
    return node.is_map();
  }

  void require(const Node& node, std::string_view key, const Span& span, std::string_view what) {
    if (member(node, key).is_null()) {
      m_diagnostics.error(span, fmt::format("{} needs '{}'", what, key));
    }
  }

  void require_text(const Node& node, std::string_view key) {
    if (node.is_list() || node.is_map()) {
      m_diagnostics.error(node.span, fmt::format("'{}' must be text", key));
    }
  }

  /// An `env` or a `with`, which may also be one expression.
  void check_variables(const Node& map) {
    if (map.is_list() || (map.is_scalar() && !contains(map.text, "${{"))) {
      m_diagnostics.error(map.span, "this must be a map");
    }
    for (const auto& [name, span, value] : map.entries) {
      require_text(value, name);
    }
  }

  void check_permissions(const Node& permissions) {
    const auto check = [&](const Node& level, std::string_view levels) {
      if (!has(words(levels), level.text)) {
        m_diagnostics.error(level.span, "this is no level of permission",
                            suggest(level.text, words(levels)));
      }
    };
    if (permissions.is_scalar()) {
      check(permissions, "read-all write-all");
    }
    for (const yaml::Entry& scope : permissions.entries) {
      check(scope.value, "read write none");
    }
  }

  void check_event(const std::string& name, const Span& span) {
    if (!has(words(k_events), name)) {
      const auto meant = closest(name, words(k_events));
      m_diagnostics.error(span, fmt::format("unknown event '{}'", name),
                          meant ? fmt::format("did you mean '{}'?", *meant) : "");
    }
  }

  void check_triggers(const Node& on) {
    for (const Node& event : on.is_scalar() ? std::vector{on} : on.items) {
      check_event(event.text, event.span);
    }
    for (const auto& [name, span, filters] : on.entries) {
      check_event(name, span);
      if (!name.starts_with("workflow_") && contains(all_text(filters), "${{")) {
        m_diagnostics.error(span, "an event's filters take no expression");
      }
      for (const std::string key : {"branches", "tags", "paths"}) {
        if (const auto* ignore = find_named(filters.entries, key + "-ignore");
            ignore && filters.find(key)) {
          m_diagnostics.error(ignore->name_span,
                              fmt::format("'{0}-ignore' cannot stand beside '{0}'", key));
        }
      }
    }
    const Node& schedule = member(on, "schedule");
    for (const Node& entry :
         schedule.is_list() || schedule.is_null() ? schedule.items : std::vector{schedule}) {
      const Node* cron = entry.find("cron");
      if (!schedule.is_list() || !cron || !matrix::is_cron(cron->text)) {
        m_diagnostics.error(cron ? cron->span : entry.span, "this is not a list of cron schedules");
      }
    }
  }

  void check_job(const yaml::Entry& entry) {
    const auto& [id, span, job] = entry;
    const std::string what = fmt::format("job '{}'", id);
    if (!expr::is_member_name(id)) {
      m_diagnostics.error(span, "this cannot be a job's id");
    }
    const std::string common = "name needs if permissions concurrency strategy cache-mode ";
    const bool is_call = job.find("uses") != nullptr;
    if (!check_keys(job, what,
                    common + (is_call ? "uses with secrets"
                                      : "runs-on timeout-minutes cancel-timeout-minutes "
                                        "continue-on-error container services env environment "
                                        "outputs defaults steps snapshot"))) {
      return;
    }
    for (const char* key : is_call ? std::vector{"uses"} : std::vector{"runs-on", "steps"}) {
      require(job, key, span, what);
    }
    for (const auto& [key, key_span, value] : job.entries) {
      if (key == "steps") {
        check_steps(value);
      } else if (key == "if" || key == "strategy") {
        check_texts(value, k_in_job_condition, key == "if");
      } else if (key == "outputs" || key == "environment") {
        check_texts(value, k_in_step);
      } else {
        check_texts(value,
                    has(words("container services defaults"), key) ? k_in_job_on_runner : k_in_job);
      }
    }
    require_text(member(job, "if"), "if");
    check_permissions(member(job, "permissions"));
    for (const char* key : {"env", "with", "outputs"}) {
      check_variables(member(job, key));
    }
  }

  void check_step(const Node& step) {
    // These steps only steer others that run in the background.
    for (const char* key : {"wait", "wait-all", "cancel", "parallel"}) {
      if (step.find(key)) {
        check_texts(step, k_in_step);
        return;
      }
    }
    const std::string common = "name id if timeout-minutes continue-on-error env background ";
    const bool is_action = step.find("uses") != nullptr;
    if (check_keys(step, is_action ? "a step with 'uses'" : "a step",
                   common + (is_action ? "uses with" : "run working-directory shell"))) {
      require(step, is_action ? "uses" : "run", step.span, "a step");
    }
    for (const auto& [key, span, value] : step.entries) {
      check_texts(value, key == "if" ? k_in_step_condition : k_in_step, key == "if");
      key == "env" || key == "with" ? check_variables(value) : require_text(value, key);
    }
    const Node& uses = member(step, "uses");
    if (uses.is_scalar() && !uses.text.starts_with("./") && !uses.text.starts_with("docker://") &&
        !has(uses.text, '@')) {
      m_diagnostics.error(uses.span, "an action needs a version, after '@'");
    }
  }

  void check_needs(const Node& jobs, const yaml::Entry& job) {
    if (has(m_checked, lower_ascii(job.name))) {
      return;
    }
    m_path.push_back(lower_ascii(job.name));
    const Node& needs = member(job.value, "needs");
    for (const Node& need : needs.is_list() || needs.is_null() ? needs.items : std::vector{needs}) {
      const Node* needed = find_any_case(jobs, need.text);
      if (!needed) {
        m_diagnostics.error(need.span, fmt::format("unknown job '{}'", need.text),
                            suggest(need.text, names_of(jobs.entries)));
      } else if (has(m_path, lower_ascii(need.text))) {
        m_diagnostics.error(need.span, fmt::format("needs form a cycle: {} -> {}",
                                                   join(m_path, " -> "), need.text));
      } else {
        check_needs(jobs, {need.text, {}, *needed});
      }
    }
    m_checked.push_back(std::move(m_path.back()));
    m_path.pop_back();
  }

  Diagnostics& m_diagnostics;
  Strings m_path;
  Strings m_checked;
};

}  // namespace

void check_workflow(const Node& root, Diagnostics& diagnostics) {
  WorkflowChecker(diagnostics).check_root(root);
}

void check_call(const Node& job, const Node& callee_on, Diagnostics& diagnostics) {
  const Span& span = member(job, "uses").span;
  if (!callee_on.find("workflow_call")) {
    diagnostics.error(span, "that workflow is not reusable", "it needs 'on: workflow_call'");
    return;
  }
  for (const auto& [key, section] :
       {std::pair("with", "inputs"), std::pair("secrets", "secrets")}) {
    const Node& given = member(job, key);
    const Node& declared = member(member(callee_on, "workflow_call"), section);
    for (const auto& [name, name_span, value] : given.entries) {
      if (!find_any_case(declared, name)) {
        diagnostics.error(name_span, fmt::format("that workflow's {} have no '{}'", section, name),
                          suggest(name, names_of(declared.entries)));
      }
    }
    for (const auto& [name, name_span, value] : declared.entries) {
      if (member(value, "required").text == "true" && !value.find("default") &&
          !given.is_scalar() && !find_any_case(given, name)) {
        diagnostics.error(span, fmt::format("that workflow requires '{}' under '{}'", name, key));
      }
    }
  }
}

void check_composite(const Node& action, Diagnostics& diagnostics) {
  WorkflowChecker checker(diagnostics);
  checker.check_steps(member(action, "runs.steps"));
  checker.check_texts(action, k_in_action);
  for (const Node& step : member(action, "runs.steps").items) {
    checker.check_texts(member(step, "if"), k_in_action, true);
  }
}

}  // namespace ci_driver::importer
