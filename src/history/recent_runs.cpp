#include "ci_driver/history/recent_runs.hpp"

#include <algorithm>

#include "ci_driver/base/error.hpp"
#include "record_names.hpp"

namespace ci_driver::history {
namespace {

// Each run costs a request. The default branch runs every cell, so its last few runs have them all.
constexpr std::size_t k_runs_of_own_scope = 20;
constexpr std::size_t k_runs_of_default_branch = 5;
/// Every edit of a pull request starts a run, most often one that only repeats a verdict. Up to
/// this many runs that started no cell do not count towards `k_runs_of_own_scope`.
constexpr std::size_t k_idle_runs = 40;

/// What GitHub must say of a run for it to belong to one scope.
struct RunOrigin {
  std::string branch;
  std::optional<std::string> pull_request_from;  ///< The head repository.

  [[nodiscard]] StringMap filter() const {
    StringMap filter{{"branch", branch}};
    if (pull_request_from) {
      filter["event"] = "pull_request";
    }
    return filter;
  }

  [[nodiscard]] bool matches(const github::Run& run) const {
    if (run.head_branch != branch) {
      return false;
    }
    return pull_request_from ? run.head_repository == *pull_request_from
                             : !run.is_from_fork && !run.event.starts_with("pull_request");
  }
};

RunOrigin origin_of(const Workflow& workflow, const std::string& scope) {
  if (scope == workflow.scopes.default_branch) {
    return {scope.substr(scope.find('/') + 1), std::nullopt};
  }
  return {workflow.own_branch,
          scope.starts_with("pull/") ? std::optional(workflow.own_repository) : std::nullopt};
}

bool started_a_cell(const RecentRun& run, const std::string& workflow_id) {
  // Passes and failures may be kept for longer than results.
  const Strings prefixes{workflow_id + "-result-", workflow_id + "-" + pass_record(""),
                         workflow_id + "-" + failure_record("")};
  return std::ranges::any_of(run.artifacts, [&](const github::Artifact& artifact) {
    return std::ranges::any_of(
        prefixes, [&](const std::string& prefix) { return artifact.name.starts_with(prefix); });
  });
}

}  // namespace

std::vector<RecentRun> RecentRuns::in_scope(const std::string& scope, double since) {
  const std::scoped_lock lock(m_mutex);
  const auto [entry, is_new] = m_listings.try_emplace(scope);
  Listing& listing = entry->second;
  if (is_new || (since < listing.since && !listing.error)) {
    try {
      listing = {since, list_runs(scope, since)};
    } catch (const InfraError& error) {
      listing.error = error.what();
    } catch (...) {  // An interrupted search must not be remembered as one that found nothing.
      m_listings.erase(entry);
      throw;
    }
  }
  if (listing.error) {
    throw InfraError("{}", *listing.error);
  }
  return listing.runs;
}

github::Artifact RecentRuns::describe(std::uint64_t run, std::uint64_t artifact) {
  const std::scoped_lock lock(m_mutex);
  const bool is_first = m_described_runs.insert(run).second;
  // A large run's listing has several pages, so for one artifact it would cost more than it saves.
  if (run != 0 && (!is_first || m_artifacts.contains(run))) {
    const std::vector<github::Artifact>& listed = live_artifacts(run);
    if (const auto found = std::ranges::find(listed, artifact, &github::Artifact::id);
        found != listed.end()) {
      return *found;
    }
  }
  return github::artifact(m_workflow.rest, artifact);
}

std::vector<RecentRun> RecentRuns::list_runs(const std::string& scope, double since) {
  const RunOrigin origin = origin_of(m_workflow, scope);
  const bool is_default_branch = scope == m_workflow.scopes.default_branch;
  const std::size_t most = is_default_branch ? k_runs_of_default_branch : k_runs_of_own_scope;
  const std::size_t most_idle = origin.pull_request_from ? k_idle_runs : 0;
  std::vector<RecentRun> runs;
  std::size_t idle = 0;
  const auto visit = [&](const github::Run& run) {
    if (origin.matches(run) && run.id != m_workflow.own_run) {
      runs.push_back({run, live_artifacts(run.id)});
      idle += started_a_cell(runs.back(), m_workflow.id) ? 0U : 1U;
    }
    return runs.size() < most + std::min(idle, most_idle) && run.created >= since;
  };
  m_workflow.rest.for_each_run(m_workflow.id + ".yml", origin.filter(), visit);
  return runs;
}

const std::vector<github::Artifact>& RecentRuns::live_artifacts(std::uint64_t run) {
  if (!m_artifacts.contains(run)) {
    std::vector<github::Artifact> artifacts = artifacts_of_run(m_workflow.rest, run);
    std::erase_if(artifacts, std::mem_fn(&github::Artifact::is_expired));
    m_artifacts[run] = std::move(artifacts);
  }
  return m_artifacts.at(run);
}

}  // namespace ci_driver::history
