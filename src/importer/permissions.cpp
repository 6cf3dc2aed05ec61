#include "permissions.hpp"

#include "ci_driver/matrix/job.hpp"

namespace ci_driver::importer {
namespace {

void grant(StringMap& levels, const std::string& scope, const std::string& level) {
  if (level == "write" || (level == "read" && !levels.contains(scope))) {
    levels[scope] = level;
  }
}

/// For a job or a workflow, without those that it calls.
void collect_permissions(const Node& owner, StringMap& levels) {
  const Node& given = member(owner, "permissions");
  for (const auto& [scope, span, level] : given.entries) {
    grant(levels, scope, level.text);
  }
  for (const std::string& scope : given.is_scalar() ? matrix::permission_scopes() : Strings()) {
    // `models` has no level but `read`, and `id-token` none but `write`.
    if (given.text == "write-all" && scope != "models") {
      grant(levels, scope, "write");
    } else if (scope != "id-token") {
      grant(levels, scope, "read");
    }
  }
  for (const yaml::Entry& job : member(owner, "jobs").entries) {
    collect_permissions(job.value, levels);
  }
}

}  // namespace

Node permissions_of(const Node& job, const Workflows& workflows, Strings& notes) {
  StringMap levels;
  collect_permissions(job, levels);
  for (const Workflow* callee : workflows.called_by(job)) {
    collect_permissions(callee->root, levels);
  }
  const std::string text = lower_ascii(all_text(job));
  if (!job.find("permissions") &&
      (job.find("uses") || contains(text, "github.token") ||
       contains(text, "secrets.github_token") || contains(text, "github-script"))) {
    notes.emplace_back(
        "Its token had the repository's default permissions. Now it can only read, unless "
        "`permissions` says more.");
  }
  Node permissions = compact({});
  for (const auto& [scope, level] : levels) {
    if (!has(matrix::permission_scopes(), scope)) {
      notes.push_back(fmt::format("A matrix has no permission `{}`.", scope));
    } else if (level != "read" || (scope != "contents" && scope != "actions")) {
      permissions[scope] = Node::of(level);
    }
  }
  return permissions;
}

}  // namespace ci_driver::importer
