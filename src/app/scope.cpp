#include "ci_driver/app/scope.hpp"

#include <fmt/core.h>

#include "ci_driver/core/scopes.hpp"

namespace ci_driver::app {

std::string own_scope(const Environment& environment, const github::Event& event) {
  if (!environment.context.scope_follows_event) {
    return std::string(k_local_scope);
  }
  const GitHubVariables& github = environment.github;
  const std::string& repository = github.repository.empty() ? event.repository : github.repository;
  if (event.pull_request && event.pull_request->number != 0) {
    return fmt::format("pull/{}/{}", repository, event.pull_request->number);
  }
  const std::string& ref = github.ref.empty() ? event.ref : github.ref;
  if (const Strings parts = words(ref, "/"); ref.starts_with("refs/pull/") && parts.size() > 2) {
    return fmt::format("pull/{}/{}", repository, parts[2]);
  }
  // On other events the ref is the default branch, whichever code the workflow then checks out.
  const bool runs_its_ref =
      has(Strings{"push", "schedule", "workflow_dispatch", "merge_group"}, event.name);
  if (constexpr std::string_view heads = "refs/heads/"; runs_its_ref && ref.starts_with(heads)) {
    return "branch/" + ref.substr(heads.size());
  }
  return fmt::format("run/{}", environment.context.run_id);
}

}  // namespace ci_driver::app
