#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace ci_driver {

/// Where and when this call of ci-driver happens, and the rules that follow from that. The defaults
/// describe a local call; in GitHub Actions, each flag has the other value.
struct RunContext {
  /// Cells are planned from the work tree, which the user may edit at any time. Otherwise they are
  /// planned from the commit that is checked out.
  bool uses_work_tree = true;
  /// The workspace holds the user's own files, so nothing that ci-driver did not make is removed.
  bool protects_user_files = true;
  /// The variables come from the user's shell, and may differ between runs. So a pass notes them,
  /// and a cache's build does not get those that steer compilers.
  bool inherits_user_variables = true;
  /// What this machine's store holds counts as stored. In Actions, the next job may get another
  /// runner, so only remotes and GitHub's own storage count.
  bool local_store_counts = true;
  /// A need that has not arrived may be built here. In Actions, that could be hours of building on
  /// a runner that was planned for a test.
  bool may_build_needs = true;

  /// The trust scope follows from the event and its ref. Otherwise it is `local`.
  bool scope_follows_event = false;
  /// The workflow runs the `setup` and `after` steps around the cell, in the platform's container.
  bool runs_setup_and_after = false;
  /// The call is a step of a workflow run, whose other steps read its outputs, upload artifacts and
  /// move GitHub's caches.
  bool is_workflow_step = false;
  /// The reader of the log obeys workflow commands, such as `::group::`.
  bool uses_workflow_commands = false;

  std::uint64_t run_id = 0;  ///< The workflow run's, or 0 if there is none.
  std::size_t attempt = 1;   ///< The workflow run's.
  std::string runner = {};   ///< `RUNNER_NAME`, or else the host's name.
  std::string host = {};
  std::string arch = {};
  double started = 0;  ///< When the call began, in seconds since 1970.
};

}  // namespace ci_driver
