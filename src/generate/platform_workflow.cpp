#include <functional>

#include <fmt/core.h>

#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/yaml/parse.hpp"
#include "folder_steps.hpp"
#include "pieces.hpp"

namespace ci_driver::generate {
namespace {

Strings step_ids(const matrix::ActionSteps& steps) {
  Strings ids;
  for (const Node& step : steps) {
    if (const Node* id = step.find("id")) {
      ids.push_back(id->text);
    }
  }
  return ids;
}

Strings step_ids(const matrix::Job& job) {
  Strings ids = step_ids(job.setup);
  std::ranges::move(step_ids(job.after()), std::back_inserter(ids));
  return ids;
}

/// Whether the platform's own steps, or another job's, have this id too.
bool is_id_shared(const std::string& id, const matrix::Job& job,
                  const std::vector<Caller>& callers) {
  const auto has_it = [&](const Strings& ids) {
    return std::ranges::any_of(
        ids, [&](const std::string& other) { return expr::same_name(other, id); });
  };
  return has_it(step_ids(job.platform->setup)) ||
         std::ranges::any_of(callers, [&](const Caller& other) {
           return other.job != &job && has_it(step_ids(*other.job));
         });
}

void rename_step(Node& node, const std::string& from, const std::string& to) {
  node.text = replace_all(node.text, "steps." + from + ".", "steps." + to + ".");
  node.text = replace_all(node.text, "steps['" + from + "']", "steps['" + to + "']");
  for (yaml::Entry& entry : node.entries) {
    rename_step(entry.value, from, to);
  }
}

/// A platform and its jobs share one list of steps, in which GitHub allows each id once.
matrix::ActionSteps with_unique_ids(matrix::ActionSteps steps, const matrix::Job& job,
                                    const std::vector<Caller>& callers) {
  for (const std::string& id : step_ids(job)) {
    if (!is_id_shared(id, job, callers)) {
      continue;
    }
    const std::string unique = id + "-" + caller_id(job);
    for (Node& step : steps) {
      rename_step(step, id, unique);
      if (step.find("id") && step["id"].text == id) {
        step["id"].text = unique;
      }
    }
  }
  return steps;
}

/// Each job's `setup` or `after`, guarded by its name. Jobs with the same steps share one copy.
std::vector<Node> guarded_steps(const std::vector<Caller>& callers, const Binding& binding,
                                const auto& member) {
  struct Group {
    matrix::ActionSteps steps;
    const Caller* first;
    Strings tests = {};
  };
  std::vector<Group> groups;
  for (const Caller& caller : callers) {
    const matrix::ActionSteps steps =
        with_unique_ids(std::invoke(member, *caller.job), *caller.job, callers);
    const auto twin = std::ranges::find_if(groups, [&](const Group& group) {
      return group.steps == steps && group.first->needs_in_steps == caller.needs_in_steps;
    });
    Group& group = twin != groups.end() ? *twin : groups.emplace_back(Group{steps, &caller});
    group.tests.push_back("matrix.cell.job == " + string_literal(caller.job->name));
  }
  std::vector<Node> all;
  for (const Group& group : groups) {
    Binding own = binding;
    own.need = std::bind_front(translate_need_in_steps, std::cref(*group.first));
    own.guard = join(group.tests, " || ");
    std::ranges::move(translate_steps(group.steps, own), std::back_inserter(all));
  }
  return all;
}

Node container_of(const matrix::Platform& platform, const Binding& binding) {
  Node container = translate(platform.container, binding);
  if (platform.gpu) {
    const bool is_amd = platform.gpu->starts_with("gfx");
    const std::string given = container["options"].text;
    const bool has_devices = contains(given, is_amd ? "/dev/kfd" : "--gpus");
    const std::string devices =
        is_amd ? "--device /dev/kfd --device /dev/dri --group-add video" : "--gpus all";
    container["options"] = Node::of(has_devices ? given : std::string(trim(devices + " " + given)));
  }
  return container;
}

std::vector<Node> restore_steps(const matrix::Matrix& matrix, const std::vector<Caller>& callers,
                                Node& optional) {
  Strings caches;
  for (const Caller& caller : callers) {
    for (const std::string& name : caller.caches) {
      add_unique(caches, name);
    }
    if (caller.job->is_cache()) {  // Another run may have saved it since this one was planned.
      add_unique(caches, caller.job->name);
    }
  }
  std::vector<Node> steps;
  if (!caches.empty()) {
    add_store_keys(steps.emplace_back(optional["held-caches"]), matrix);
  }
  for (const std::string& name : caches) {
    const std::string entry = fmt::format("matrix.cell.restore[{}]", string_literal(name));
    Node& step = steps.emplace_back(optional["restore-cache"]);
    step["name"] = Node::of("Restore " + name);
    step["if"] =
        Node::of(fmt::format("contains(fromJSON(steps.ci-driver-held.outputs.missing || '[]'), {})",
                             string_literal(name)));
    step["with"]["key"] = expression(entry + ".key");
    step["with"]["restore-keys"] = expression(entry + ".extended");
    step["with"]["path"] = expression(entry + ".path");
  }
  return steps;
}

/// GitHub takes two keys of `env` that differ in case for one, so the shell adds a second spelling.
void pass_secret(Node& step, const std::string& name) {
  const Strings present = names_of(step["env"].entries);
  const auto twin = std::ranges::find_if(
      present, [&](const std::string& other) { return expr::same_name(other, name); });
  if (twin == present.end()) {
    step["env"][name] = expression("secrets." + name);
  } else if (*twin != name) {
    step["run"].text.insert(0, fmt::format(R"({}="${}" )", name, *twin));
  }
}

void fill_secrets(Node& workflow, const matrix::Matrix& matrix,
                  const std::vector<Caller>& callers) {
  add_store_keys(step_named(workflow["jobs"]["plan"], "Plan"), matrix);
  Strings declared = store_secrets(matrix);
  Strings for_stages;
  std::vector<matrix::SecretUse> to_mask;
  for (const Caller& caller : callers) {
    std::ranges::move(secrets_of(*caller.job), std::back_inserter(declared));
    std::ranges::move(secret_uses_before_stages(*caller.job), std::back_inserter(to_mask));
    for (const matrix::LocatedString& secret : caller.job->secrets) {
      add_unique(for_stages, secret.value);
    }
  }
  for (const std::string& secret : declared) {
    workflow["on"]["workflow_call"]["secrets"][secret]["required"] = Node::literal("false");
  }
  Node& run = step_named(workflow["jobs"]["cell"], "Run");
  add_store_keys(run, matrix);
  // A caller passes only its own, so the others' are empty; and `run` removes them anyway.
  for (const std::string& secret : for_stages) {
    pass_secret(run, secret);
  }
  for (const std::string& secret : declarable_secrets(to_mask)) {
    run["env"][std::string(matrix::k_masked_prefix) + secret] = expression("secrets." + secret);
  }
}

void add_path(Node& upload, const std::string& line) {
  upload["with"]["path"].text += line + "\n";
}

/// Adds to the results and records what early cutoff rests on.
void fill_records(Node& job, const std::vector<Caller>& callers) {
  const std::string folder = ".ci-driver/results/" + expression("matrix.cell.slug").text;
  if (std::ranges::any_of(callers, &Caller::reuses_tests)) {
    add_path(step_named(job, "Upload the result"), "!" + folder + "/ledger.jsonl");
  }
  Node& record = step_named(job, "Record it for later runs");
  if (std::ranges::any_of(callers, &Caller::gives_outputs)) {
    add_path(record, folder + "/outputs.json");
  }
  std::vector<Node> key_record;
  if (std::ranges::any_of(callers, &Caller::is_refined)) {
    Node& step = key_record.emplace_back(record);
    step["name"] = Node::of("Record it by its needs' outputs");
    for (Node* node : {&step["if"], &step["with"]["name"]}) {
      node->text = replace_all(node->text, "ci-driver-record", "ci-driver-key-record");
    }
  }
  insert_steps(job, "record-key", key_record);
}

/// Adds what jobs need to know of the jobs before them.
void fill_endings(Node& workflow, const std::vector<Caller>& callers) {
  Node& call = workflow["on"]["workflow_call"];
  Node& job = workflow["jobs"]["cell"];
  if (std::ranges::all_of(callers, &matrix::Job::needs_passes, &Caller::job)) {
    call["inputs"].erase("unpassed");
    step_named(job, "Run")["env"].erase("CI_DRIVER_UNPASSED");
  }
  if (std::ranges::all_of(callers, std::ranges::empty, &Caller::needs_in_steps)) {
    call["inputs"].erase(matrix::k_needed_input);
  }
  if (std::ranges::any_of(callers, &Caller::gives_if_failed)) {  // Followers read the result.
    step_named(job, "Upload the outputs")["if"] = expression("!cancelled() && matrix.cell.outputs");
  }
}

void add_workflow_output(Node& workflow, const std::string& name, const std::string& description) {
  Node& output = workflow["on"]["workflow_call"]["outputs"][name];
  output["description"] = Node::of(description);
  output["value"] = expression("jobs.cell.outputs." + name);
  workflow["jobs"]["cell"]["outputs"][name] =
      expression("steps.ci-driver.outputs." + matrix::run_step_output(name));
}

/// Declares the outputs that the main workflow reads.
void fill_outputs(Node& workflow, const std::vector<Caller>& callers) {
  Node& call = workflow["on"]["workflow_call"];
  Node& job = workflow["jobs"]["cell"];
  if (std::ranges::none_of(callers, &Caller::tells_of_allowed_failure)) {
    call["outputs"].erase("failed");
    job["outputs"].erase("failed");
  }
  for (const Caller& caller : callers) {
    if (caller.tells_whether_it_ran) {
      add_workflow_output(workflow, matrix::k_ran_output, "Set if a cell did not end as skipped");
    }
    for (const std::string& name : caller.values_for_calls) {
      add_workflow_output(workflow, matrix::value_output(name), "What a stage wrote as " + name);
    }
  }
  if (job["outputs"].entries.empty()) {
    call.erase("outputs");
    job.erase("outputs");
  }
}

}  // namespace

Node platform_workflow(const matrix::Matrix& matrix, const matrix::Platform& platform,
                       const std::vector<Caller>& callers) {
  Node workflow = yaml::parse_template("workflows/platform.yaml");
  Node optional = yaml::parse_template("workflows/steps.yaml");
  const Binding binding{platform, "matrix.cell"};
  workflow["name"] = Node::of(fmt::format("{} on {}", matrix.name, platform.name));
  fill_secrets(workflow, matrix, callers);
  add_dispatch_inputs(workflow, matrix);
  fill_hosted_job(workflow["jobs"]["plan"], matrix, true);
  step_named(workflow["jobs"]["plan"], "Plan")["env"]["PLATFORM"] = Node::of(platform.name);
  // Naming any here would take from each job what its caller grants besides.
  if (std::ranges::any_of(callers,
                          [](const Caller& caller) { return !caller.job->permissions.empty(); })) {
    workflow["jobs"]["cell"].erase("permissions");
    workflow["jobs"]["cell"]["name"].comment =
        "zizmor: ignore[excessive-permissions] its caller sets them";
  }

  Node& job = workflow["jobs"]["cell"];
  if (platform.container.is_null()) {
    job.erase("container");
    insert_steps(job, "stop-run", {});
  } else {
    job["container"] = container_of(platform, binding);
    step_named(job, "Run")["run"].text.insert(0, "echo $$ > \"$RUNNER_TEMP/ci-driver.pid\"\n");
    insert_steps(job, "stop-run", {optional["stop-run"]});
  }
  if (std::ranges::all_of(callers, [](const Caller& caller) {
        return caller.job->environment().empty() && secrets_of(*caller.job).empty();
      })) {
    job.erase("environment");
  }
  const auto insert_if_any = [&](const char* name, const auto& wants) {
    insert_steps(
        job, name,
        std::ranges::any_of(callers, wants) ? std::vector{optional[name]} : std::vector<Node>());
  };
  insert_steps(job, "platform-setup", translate_steps(platform.setup, binding));
  insert_steps(job, "job-setup", guarded_steps(callers, binding, &matrix::Job::setup));
  insert_steps(job, "driver", driver_steps(matrix.driver, false));
  insert_steps(job, "restore-caches", restore_steps(matrix, callers, optional));
  insert_folder_steps(job, matrix, callers);
  insert_if_any("download-outputs",
                [](const Caller& caller) { return caller.takes_outputs() || caller.is_refined(); });
  const auto builds_cache = [](const Caller& caller) { return caller.job->is_cache(); };
  insert_if_any("save-cache", builds_cache);
  insert_if_any("confirm-cache", builds_cache);
  if (std::ranges::any_of(callers, builds_cache)) {
    step_named(job, "Run")["env"]["CI_DRIVER_EXTENDS_KEYS"] = Node::of("true");
  }
  insert_if_any("upload-outputs", &Caller::gives_outputs);
  insert_if_any("upload-manifest", &Caller::gives_to_refined);
  insert_if_any("upload-ledger", &Caller::reuses_tests);
  fill_records(job, callers);
  fill_endings(workflow, callers);
  fill_outputs(workflow, callers);
  insert_steps(job, "job-after", guarded_steps(callers, binding, &matrix::Job::after));
  return workflow;
}

}  // namespace ci_driver::generate
