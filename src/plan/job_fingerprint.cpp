#include <fmt/core.h>

#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/matrix/secret_variables.hpp"
#include "definition_hasher.hpp"

namespace ci_driver::plan {
namespace {

/// A new version voids every pass, and the key of each cache that needs a job.
constexpr std::string_view k_job_fingerprint_version = "1";

void add_job_keys(const matrix::Cell& cell, DefinitionHasher& hash) {
  const matrix::Job& job = *cell.job;
  const std::string gpu = cell.platform().gpu.value_or("");
  const std::string gpus =
      cell.has_unmanaged_gpus() ? "unmanaged" : std::to_string(cell.platform().gpus);
  hash.add_checkout();
  hash.key({}).add("cell", cell.id).add("gpu", gpu + " " + gpus);
  hash.key({"gpu"}).list(gpu).key({"gpus"}).list(gpus);
  hash.key({"shards"}).add("shards", std::to_string(cell.shards()));
  hash.key({"environment"}).add("environment", job.environment());
  hash.key({"workflow"})
      .add("workflow", job.is_workflow_call() ? job.workflow_call().file.value : "");
  hash.key({"with"}).add_node("with", job.with());
  hash.key({"timeout"}).add_duration("timeout", cell.settings.timeout);
  hash.key({"outputs"}).add_all("output", cell.outputs);
  if (!cell.keys_files.empty()) {
    hash.key({"keys files"}).add_all("keys file", cell.keys_files);
  }
  for (const std::string& name : cell.read_values) {
    hash.key({"values that dependants read"}).add("value", name);
  }
  if (cell.is_ending_read) {
    hash.key({"values that dependants read"}).add("ending", "is read");
  }
  if (!job.needs_passes()) {
    hash.key({"if-needs"}).add("if-needs", matrix::k_if_needs(job.if_needs.value));
  }
  hash.key({"secrets"}).add_all("secret", values_of(job.secrets));
  // Even a stage that does not run takes the secret that it reads from the others.
  hash.add_all("secret for env", secrets_read_by_env(cell));
  for (const auto& [name, access] : job.permissions) {
    hash.key({"permissions", name}).add("permission", name).add("is", access);
  }
  hash.key({"runs-on"}).add_node("runs-on", cell.runs_on());
  hash.key({"after"}).add_action_steps("after", job.after());
}

void add_stage_limits(const matrix::ResolvedStep& step, DefinitionHasher& hash) {
  const matrix::Limits& limits = step.limits;
  const std::string runs_after = fmt::format("{} {}", step.after_success != expr::Truth::no,
                                             step.after_failure != expr::Truth::no);
  const std::string retries = std::to_string(limits.retries.value_or(0));
  const std::string min_tests = std::to_string(limits.min_tests.value_or(1));
  hash.key({})
      .add("name", join(step.names, "/"))
      .add("limits", fmt::format("{} {} {}", runs_after, retries, min_tests));
  hash.stage_key("if").list(runs_after);
  hash.stage_key("retries").list(retries);
  hash.stage_key("min-tests").list(min_tests);
  hash.stage_key("timeout").add_duration("timeout", limits.timeout);
  hash.stage_key("idle-timeout").add_duration("idle-timeout", limits.idle_timeout);
}

/// Adds nothing for a stage that has neither key. `select` is among its commands' variables.
void add_test_reuse(const matrix::ResolvedStep& step, DefinitionHasher& hash) {
  if (step.prepares) {
    hash.stage_key("prepares").add("prepares", "true");
  }
  if (const std::optional<matrix::TestReuse>& reuse = step.test_reuse) {
    hash.stage_key("reuse-tests", "keys").add("keys", reuse->keys.value_or(""));
    hash.stage_key("reuse-tests", "covers");
    for (const Pattern& pattern : reuse->covers) {
      hash.add("covers", pattern.text());
    }
    hash.stage_key("reuse-tests", "traces");
    for (const Pattern& pattern : reuse->traces) {
      hash.add("traces", pattern.text());
    }
  }
}

void add_reports(const matrix::Invocation& invocation, DefinitionHasher& hash) {
  hash.stage_key("junit").add_all("junit", invocation.junit);
  hash.stage_key("coverage").add_all("coverage", invocation.coverage);
  const auto limit = [](std::optional<double> number) {
    return number ? fmt::format("{}", *number) : "";
  };
  hash.stage_key("metrics");
  for (const matrix::Measure& measure : invocation.measures) {
    hash.add_all("metric", {measure.name, matrix::k_metric_sources(measure.from), measure.subject,
                            measure.unit, limit(measure.min), limit(measure.max)});
    if (measure.from == matrix::Metric::From::benchmark) {
      hash.add_all("benchmark", {measure.benchmark, measure.field});
    }
    if (measure.max_regression) {
      hash.add_all("max-regression",
                   {limit(measure.max_regression),
                    measure.better == Better::unknown ? "" : k_better(measure.better)});
    }
  }
}

}  // namespace

Hasher hash_job_definition(const DefinitionRequest& request,
                           const matrix::EvalContext& eval_context) {
  DefinitionHasher hash(request, eval_context, DefinitionHasher::ActionPins::count);
  hash.add_version_and_arch(k_job_fingerprint_version);
  add_job_keys(request.cell, hash);
  if (is_condition_false(request.matrix, request.cell, eval_context)) {
    hash.key({"if"}).add("if", "false");  // Its dependants then do without it.
  }
  hash.add_not_inputs();
  for (const matrix::ResolvedStep& step : hash.add_surroundings()) {
    hash.begin_stage(step);
    add_stage_limits(step, hash);
    add_test_reuse(step, hash);
    hash.add_condition(step);
    for (const matrix::ResolvedCommand& command : step.commands) {
      hash.add_command(command);
      add_reports(command.invocation, hash);
      hash.stage_key("run").add_unknowns(command.unknowns);
    }
  }
  hash.add_wheels_and_assets();
  return std::move(hash).finish();
}

}  // namespace ci_driver::plan
