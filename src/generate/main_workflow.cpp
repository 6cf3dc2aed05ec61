#include <fmt/core.h>

#include "ci_driver/yaml/parse.hpp"
#include "pieces.hpp"

namespace ci_driver::generate {
namespace {

void fill_triggers(Node& on, const matrix::Matrix& matrix) {
  on["push"]["branches"] = Node::list_of(matrix.branches);
  on["schedule"] = Node::list_of({});
  for (const std::string& cron : matrix.nightly) {
    on["schedule"].items.push_back(Node::map_of({{"cron", cron}}));
  }
  if (matrix.nightly.empty()) {
    on.erase("schedule");
  }
}

Node caller_job(const matrix::Matrix& matrix, const Caller& caller) {
  const matrix::Job& job = *caller.job;
  const std::string cells = fmt::format("fromJSON(needs.plan.outputs.cells).{}", job.caller());
  Strings needs{"plan"};
  std::ranges::transform(caller.needs, std::back_inserter(needs), &matrix::Job::caller);
  // A need that the plan skipped or reused must not skip this job, as it would by default.
  const std::string condition =
      caller.needs.empty()
          ? cells
          : fmt::format(
                "!cancelled() && needs.plan.result == 'success' && {} && "
                "!contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled')",
                cells);
  Node node;
  node["name"] = Node::of(job.id());
  node["needs"] = Node::list_of(needs);
  node["if"] = expression(condition);
  StringMap permissions = job.permissions;
  permissions.try_emplace("contents", "read");
  node["permissions"] = Node::map_of(permissions);
  node["uses"] =
      Node::of(job.workflow ? job.workflow->value
                            : "./.github/workflows/" + matrix.workflow_file(job.platform->name));
  if (!job.workflow) {
    node["with"]["job"] = Node::of(job.name);
    node["with"]["cells"] = expression("toJSON(" + cells + ")");
  } else if (!job.with.entries.empty()) {
    node["with"] = translate(job.with, {*job.platform, "needs.plan.outputs"});
  }
  for (const std::string& secret : secrets_of(job)) {
    node["secrets"][secret] = expression("secrets." + secret);
  }
  return node;
}

void fill_hosted_job(Node& job, const matrix::Matrix& matrix) {
  if (!matrix.driver.runs_on.is_null()) {
    job["runs-on"] = translate(matrix.driver.runs_on, {{}, ""});
  }
  insert_steps(job, "driver", driver_steps(matrix.driver));
}

}  // namespace

Node main_workflow(const matrix::Matrix& matrix, const std::vector<Caller>& callers) {
  Node workflow = yaml::parse_template("workflows/main.yaml");
  workflow["name"] = Node::of(matrix.name);
  workflow["concurrency"]["group"].text.insert(0, "ci-driver-" + matrix.id + "-");
  fill_triggers(workflow["on"], matrix);

  Node& jobs = workflow["jobs"];
  Node gate = jobs["gate"];
  jobs.erase("gate");
  fill_hosted_job(jobs["plan"], matrix);
  Strings everything{"plan"};
  for (const Caller& caller : callers) {
    everything.push_back(caller.job->caller());
    jobs[everything.back()] = caller_job(matrix, caller);
  }
  fill_hosted_job(gate, matrix);
  gate["name"] = Node::of(matrix.id + "-gate");
  gate["needs"] = Node::list_of(everything);
  jobs["gate"] = gate;
  return workflow;
}

}  // namespace ci_driver::generate
