#include <fmt/core.h>

#include "ci_driver/generate/job_outputs.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/yaml/parse.hpp"
#include "conditions.hpp"

namespace ci_driver::generate {
namespace {

void fill_triggers(Node& on, const matrix::Matrix& matrix) {
  on["push"]["branches"] = Node::list_of(matrix.branches);
  if (!matrix.git_tags.empty()) {
    on["push"]["tags"] = Node::list_of(matrix.git_tags);
  }
  on["schedule"] = Node::list_of({});
  for (const matrix::Schedule& schedule : matrix.schedules) {
    on["schedule"].items.push_back(Node::map_of({{"cron", schedule.cron}}));
  }
  if (matrix.schedules.empty()) {
    on.erase("schedule");
  }
  if (Strings names = schedule_names(matrix.schedules); !names.empty()) {
    names.insert(names.begin(), "(none)");
    Node& input = on["workflow_dispatch"]["inputs"]["schedule"];
    input = Node::map_of({{"description", "A schedule whose jobs to run"}, {"type", "choice"}});
    input["options"] = Node::list_of(names);
  }
}

StringMap permissions_of(const matrix::Job& job) {
  StringMap permissions = job.permissions;
  for (const char* scope : {"actions", "contents"}) {
    std::string& access = permissions.try_emplace(scope, "read").first->second;
    // A platform's file asks for these, and GitHub refuses a caller that grants less.
    if (access != "write" && !job.is_workflow_call()) {
      access = "read";
    }
  }
  return permissions;
}

/// The ids of the jobs that must end before a caller starts, and of their refine jobs.
Strings needs_of(const Caller& caller, const RefineJobs& refiners) {
  Strings ids = refiners.jobs_before(caller);
  for (const auto* jobs : {&caller.followed, &caller.awaited, &caller.consulted}) {
    for (const matrix::Job* job : *jobs) {
      refiners.add_with_refiner(*job, ids);
    }
  }
  if (caller.is_refined()) {
    add_unique(ids, refiners.id_for(*caller.job));
  }
  return ids;
}

Node caller_job(const matrix::Matrix& matrix, const std::vector<Caller>& callers,
                const Caller& caller, const RefineJobs& refiners, const Conditions& conditions) {
  const matrix::Job& job = *caller.job;
  const std::string cells = conditions.cells_of(job);

  Node node;
  node["name"] = Node::of(job.id());
  node["needs"] = Node::list_of(needs_of(caller, refiners));
  node["if"] = conditions.of_caller(caller);
  node["permissions"] = Node::map_of(permissions_of(job));
  Strings secrets = secrets_of(job);
  if (job.is_workflow_call()) {
    const matrix::WorkflowCall& call = job.workflow_call();
    node["uses"] = Node::of(call.file.value);
    if (!call.with.entries.empty()) {
      const auto need = [&](const expr::Reference& reference) {
        return translate_need(callers, caller, reference);
      };
      node["with"] =
          translate(call.with, {*job.platform, cells + "[0]", "needs.plan.outputs", need});
    }
  } else {
    node["uses"] = Node::of("./.github/workflows/" + workflow_file(matrix, job.platform->name));
    node["with"]["cells"] = expression("toJSON(" + cells + ")");
    if (!job.needs_passes()) {
      node["with"]["unpassed"] = conditions.unpassed(caller);
    }
    if (!caller.needs_in_steps.empty()) {
      node["with"][matrix::k_needed_input] = conditions.needed(caller);
    }
    std::ranges::move(store_secrets(matrix), std::back_inserter(secrets));
  }
  for (const std::string& secret : secrets) {
    node["secrets"][secret] = expression("secrets." + secret);
  }
  return node;
}

/// A job that only reports needs no more of the repository than the matrix and its templates.
std::string reporting_folders(const matrix::Matrix& matrix, const std::string& source) {
  std::string folders = ".github\n";
  for (const std::string& file :
       {source, matrix.driver.kind == matrix::Driver::Kind::file ? matrix.driver.source : ""}) {
    folders += has(file, '/') && !file.starts_with(".github/")
                   ? file.substr(0, file.rfind('/')) + "\n"
                   : "";
  }
  return std::string(trim(folders));
}

void fill_reporting_job(Node& job, const matrix::Matrix& matrix, const std::string& source,
                        bool is_first_job) {
  fill_hosted_job(job, matrix, is_first_job);
  Node& checkout = step_named(job, "Check out the matrix")["with"];
  // A sparse checkout leaves a clone blobless, and a runner of one's own keeps it for the next
  // plan.
  if (matrix.driver.runs_on.is_null()) {
    checkout["sparse-checkout"] = Node::of(reporting_folders(matrix, source));
  } else {
    checkout.erase("sparse-checkout");
  }
  add_store_keys(step_named(job, "Report"), matrix);
}

std::vector<Node> keep_alive_steps(const std::vector<Caller>& callers) {
  Strings caches;
  for (const Caller& caller : callers) {
    if (caller.job->is_cache()) {
      add_unique(caches, caller.job->name);
    }
  }
  std::vector<Node> steps(caches.size(),
                          yaml::parse_template("workflows/steps.yaml")["keep-cache"]);
  for (std::size_t i = 0; i < caches.size(); ++i) {
    const std::string entry =
        fmt::format("fromJSON(needs.plan.outputs.going-stale)[{}]", string_literal(caches[i]));
    steps[i]["name"] = Node::of(fmt::format("Keep {} in GitHub's cache", caches[i]));
    steps[i]["if"] = expression("!cancelled() && needs.plan.result == 'success' && " + entry);
    steps[i]["with"]["key"] = expression(entry + ".key");
    steps[i]["with"]["path"] = expression(entry + ".path");
  }
  return steps;
}

/// Tells the gate how each job ended. `toJSON(needs)` would hold the plan's outputs too, and pass
/// Linux's limit for one variable. GitHub's limit for one expression is why there may be several.
void add_job_results(Node& step, const Strings& jobs) {
  constexpr std::size_t jobs_in_each = 50;
  std::vector<Strings> groups((jobs.size() + jobs_in_each - 1) / jobs_in_each);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    groups[i / jobs_in_each].push_back(fmt::format(
        R"("{}": {{"result": "{}"}})", jobs[i], expression("needs." + jobs[i] + ".result").text));
  }
  for (std::size_t i = 0; i < groups.size(); ++i) {
    step["env"][needs_variable(i)] = Node::of("{" + join(groups[i], ",\n ") + "}");
  }
}

/// The steps by which a nightly run uploads the page of the history.
void add_history_page(Node& gate, const matrix::Matrix& matrix) {
  std::vector<Node> steps;
  if (!matrix.schedules.empty()) {
    steps = yaml::parse_template("workflows/steps.yaml")["history-page"].items;
    add_store_keys(steps.front(), matrix);
    // A gate whose job times out is red.
    const auto minutes = [](Node& node) {
      return parse_unsigned(node["timeout-minutes"].text).value();
    };
    gate["timeout-minutes"].text = std::to_string(minutes(gate) + minutes(steps.front()));
  }
  insert_steps(gate, "history-page", steps);
}

}  // namespace

Node main_workflow(const matrix::Matrix& matrix, const std::vector<Caller>& callers,
                   const std::string& source) {
  Node workflow = yaml::parse_template("workflows/main.yaml");
  workflow["name"] = Node::of(matrix.name);
  workflow["concurrency"]["group"].text.insert(0, "ci-driver-" + matrix.id + "-");
  fill_triggers(workflow["on"], matrix);
  add_dispatch_inputs(workflow, matrix);

  Node& jobs = workflow["jobs"];
  Node gate = jobs["gate"];
  jobs.erase("gate");
  fill_hosted_job(jobs["plan"], matrix, true);
  add_store_keys(step_named(jobs["plan"], "Plan"), matrix);
  const RefineJobs refiners(callers);
  const Conditions conditions(callers, refiners);
  if (refiners.empty()) {
    jobs["plan"]["outputs"].erase("to-refine");
  }
  const Node checkout = step_named(jobs["plan"], "Check out");
  Strings everything{"plan"};
  for (const Caller& caller : callers) {
    if (caller.is_refined() && !has(everything, refiners.id_for(*caller.job))) {
      everything.push_back(refiners.id_for(*caller.job));
      jobs[everything.back()] = refiners.job_for(caller, matrix, checkout, conditions);
    }
    everything.push_back(caller_id(*caller.job));
    jobs[everything.back()] = caller_job(matrix, callers, caller, refiners, conditions);
  }
  fill_reporting_job(gate, matrix, source, false);
  add_job_results(step_named(gate, "Report"), everything);
  insert_steps(gate, "keep-caches", keep_alive_steps(callers));
  add_history_page(gate, matrix);
  gate["name"] = Node::of(gate_name(matrix));
  gate["needs"] = Node::list_of(everything);
  jobs["gate"] = gate;
  return workflow;
}

Node report_workflow(const matrix::Matrix& matrix, const std::string& source) {
  Node workflow = yaml::parse_template("workflows/report.yaml");
  workflow["name"] = Node::of(matrix.name + " report");
  std::string pattern;  // GitHub reads the name as one.
  for (const char c : matrix.name) {
    pattern += has(std::string_view("\\*?+[]!"), c) ? std::string{'\\', c} : std::string{c};
  }
  workflow["on"]["workflow_run"]["workflows"] = Node::list_of({pattern});
  // Any workflow of the same name starts this one. A run's path may end in `@REF`.
  workflow["jobs"]["comment"]["if"].text.insert(
      0, fmt::format("startsWith(format('{{0}}@', github.event.workflow_run.path), {}) && ",
                     string_literal(".github/workflows/" + workflow_file(matrix) + "@")));
  fill_reporting_job(workflow["jobs"]["comment"], matrix, source, true);
  return workflow;
}

}  // namespace ci_driver::generate
