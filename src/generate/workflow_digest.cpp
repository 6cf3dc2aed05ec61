#include "ci_driver/generate/workflow_digest.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/context.hpp"
#include "folder_steps.hpp"
#include "pieces.hpp"

namespace ci_driver::generate {
namespace {

void add_node(Hasher& hash, const Node& node, const matrix::Platform& platform) {
  hash.add("text", node.text).add("size", std::to_string(node.items.size() + node.entries.size()));
  if (contains(lower_ascii(node.text), "platform")) {  // What it reads is written into the file.
    hash.add("platform", to_json(matrix::platform_value(platform)));
  }
  for (const Node& item : node.items) {
    add_node(hash, item, platform);
  }
  for (const yaml::Entry& entry : node.entries) {
    add_node(hash.add("key", entry.name), entry.value, platform);
  }
}

void add_caller(Hasher& hash, const Caller& caller) {
  const matrix::Job& job = *caller.job;
  const matrix::Platform& platform = *job.platform;
  hash.add("caller", job.id())
      .add("workflow", job.is_workflow_call() ? job.workflow_call().file.value : "")
      .add("secrets", join(values_of(job.secrets), " "))
      .add("traits", fmt::format("{} {} {} {}", job.is_cache(), caller.takes_outputs(),
                                 caller.gives_outputs, job.environment().empty()))
      .add("vendor", platform.container.is_null() ? "" : platform.gpu.value_or("").substr(0, 2));
  for (const matrix::Job* need : caller.needs) {
    hash.add("needs", need->id());
  }
  for (const matrix::Job* awaited : caller.awaited) {
    hash.add("waits-for", awaited->id());
  }
  for (const matrix::Job* consulted : caller.consulted) {
    hash.add("consults", consulted->id());
  }
  if (!caller.is_plain) {
    hash.add("if-needs", matrix::k_if_needs(job.if_needs.value));
    for (const matrix::Job* followed : caller.followed) {
      hash.add("follows", followed->id());
    }
  }
  if (caller.tells_of_allowed_failure() || caller.gives_if_failed) {
    hash.add("on failure",
             fmt::format("{} {}", caller.tells_of_allowed_failure(), caller.gives_if_failed));
  }
  for (const Node& node :
       {job.with(), Node::map_of(job.permissions), platform.container,
        Node{.items = platform.setup}, Node{.items = job.setup}, Node{.items = job.after()}}) {
    add_node(hash, node, platform);
  }
}

/// These also decide which outputs the platforms' workflows declare.
void add_reads_of_needs(Hasher& hash, const std::vector<Caller>& callers, const Caller& caller) {
  matrix::for_each_reference(caller.job->with(), [&](const auto& reference, const auto& /*span*/) {
    if (const auto text = translate_need(callers, caller, reference)) {
      hash.add("reads", *text);
    }
  });
  if (!caller.needs_in_steps.empty()) {
    hash.add("needed", needed_input(callers, caller));
  }
}

}  // namespace

std::string workflow_digest(const matrix::Matrix& matrix) {
  Strings crons;
  std::ranges::transform(matrix.schedules, std::back_inserter(crons), &matrix::Schedule::cron);
  Hasher hash;
  hash.add("name", matrix.name)
      .add("branches", join(matrix.branches, " "))
      .add("nightly", join(crons, ","))
      .add("store", matrix.store.starts_with("s3:") ? "s3" : "");
  for (const std::string& pattern : matrix.git_tags) {
    hash.add("git-tags", pattern);
  }
  for (const std::string& name : schedule_names(matrix.schedules)) {
    hash.add("schedule", name);
  }
  for (const matrix::Param& param : matrix.params) {
    hash.add("param", param.name).add("default", to_json(param.fallback));
    hash.add("options", expr::to_json(param.options));
  }
  hash.add(matrix::k_driver_kinds(matrix.driver.kind),
           matrix.driver.source + matrix.driver.sha256 + matrix.driver.ref);
  const std::vector<Caller> callers = callers_of(matrix);
  for (const Caller& caller : callers) {
    add_caller(hash, caller);
    add_reads_of_needs(hash, callers, caller);
    for (const matrix::Folder& folder : folders_of(matrix, *caller.job)) {
      hash.add("folder", folder.name);
    }
  }
  return hash.hex().substr(0, 12);
}

bool is_compatible(const File& main_workflow, const matrix::Matrix& matrix) {
  return contains(main_workflow.text, workflow_digest(matrix));
}

}  // namespace ci_driver::generate
