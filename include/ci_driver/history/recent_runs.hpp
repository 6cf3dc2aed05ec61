#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ci_driver/core/scopes.hpp"
#include "ci_driver/github/artifacts.hpp"

namespace ci_driver::history {

/// The generated workflow that this process runs in, and which of its runs the process trusts.
struct Workflow {
  github::Rest rest;
  std::string id;  ///< The matrix's. The workflow's file and its artifacts are named after it.
  Scopes scopes;
  std::uint64_t own_run = 0;
  std::string own_branch;      ///< For a pull request, its head branch.
  std::string own_repository;  ///< A pull request's head repository; otherwise empty.
};

struct RecentRun {
  github::Run run;
  std::vector<github::Artifact> artifacts;  ///< Those that have not expired, the newest first.
};

/// Lists the artifacts of a workflow's recent runs. GitHub allows few requests, so answers and
/// errors are remembered, and a process should have only one of these. Threads may share it.
class RecentRuns {
public:
  explicit RecentRuns(Workflow workflow) : m_workflow(std::move(workflow)) {}

  [[nodiscard]] const Workflow& workflow() const { return m_workflow; }

  /// The last few runs of a readable scope, the newest first and without this process's own. The
  /// search ends at the first run older than `since`. Anyone can upload an artifact of any name, so
  /// it is GitHub's account of the run that proves its scope. Throws an InfraError.
  [[nodiscard]] std::vector<RecentRun> in_scope(const std::string& scope, double since);

  /// An artifact's name and digest, which a download needs. Once a second artifact of `run` is
  /// asked for, one listing of the run answers for all the rest. Throws an InfraError.
  [[nodiscard]] github::Artifact describe(std::uint64_t run, std::uint64_t artifact);

private:
  struct Listing {
    double since = 0;
    std::vector<RecentRun> runs = {};
    std::optional<std::string> error = {};
  };

  [[nodiscard]] std::vector<RecentRun> list_runs(const std::string& scope, double since);
  [[nodiscard]] const std::vector<github::Artifact>& live_artifacts(std::uint64_t run);

  Workflow m_workflow;
  std::mutex m_mutex;
  std::map<std::string, Listing> m_listings;                           ///< By scope.
  std::map<std::uint64_t, std::vector<github::Artifact>> m_artifacts;  ///< By run.
  std::set<std::uint64_t> m_described_runs;
};

}  // namespace ci_driver::history
