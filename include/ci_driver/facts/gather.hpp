#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/core/run_context.hpp"
#include "ci_driver/facts/snapshot.hpp"
#include "ci_driver/github/event.hpp"
#include "ci_driver/github/rest.hpp"
#include "ci_driver/inputs/services.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/plan/input_sets.hpp"
#include "ci_driver/plan/plan.hpp"
#include "ci_driver/plan/replay.hpp"

namespace ci_driver::facts {

/// Where the facts come from: the command line and the environment, already read.
struct Sources {
  fs::path workspace = {};
  std::optional<std::string> matrix_file = {};  ///< As for `plan::InputSets`.
  RunContext context = {};
  github::Event event = {};  ///< Has no name in a local call.
  std::optional<std::string> base = {};
  std::optional<std::string> changed_files = {};  ///< The list's bytes.
  std::string commit = {};                        ///< `GITHUB_SHA`
  std::string ref = {};                           ///< `GITHUB_REF`
  std::string base_branch = {};                   ///< `GITHUB_BASE_REF`
  std::optional<github::Rest> rest = {};
  bool may_reuse = true;
  bool may_repeat = false;         ///< Whether the plan may say to repeat an earlier run's verdict.
  std::string disabled = {};       ///< `CI_DRIVER_DISABLE`
  bool is_change_unknown = false;  ///< Every file is taken to have changed.
  /// Whether to note the names of the files, for comparing the plan with past attempts.
  bool keeps_listings = false;
};

/// The tier that a GitHub event starts. Throws a UserError for an unknown event.
[[nodiscard]] Tier tier_of(const std::string& event_name);

/// A snapshot that has only its workspace and its input sets so far.
[[nodiscard]] Snapshot empty_snapshot(const matrix::Matrix& matrix, Tier tier,
                                      const Sources& sources);

/// Reads the repository into the empty `snapshot`, and reads the pull request. What cannot be
/// learned becomes an unknown change or a warning, never a smaller plan.
[[nodiscard]] plan::Facts gather(const matrix::Matrix& matrix, const Sources& sources,
                                 Snapshot& snapshot);

/// Reads only the files, for a plan that was made earlier.
[[nodiscard]] Snapshot take_snapshot(const matrix::Matrix& matrix, Tier tier,
                                     const Sources& sources);

/// The workspace's files that git does not ignore. A submodule ends in a slash.
[[nodiscard]] Strings list_files(const fs::path& workspace);

/// The files of HEAD that match; none if there is no HEAD to read.
[[nodiscard]] std::set<std::string> committed_files(const fs::path& workspace,
                                                    const Patterns& patterns);

/// Tells `input_sets` where the links and requirements files of HEAD lead, as `gather` does.
void complete_input_sets(const matrix::Matrix& matrix, const fs::path& workspace,
                         plan::InputSets& input_sets);

/// Calls `visit(commit, how many there are)` for each commit of `range`, oldest first.
void for_each_commit(const fs::path& workspace, const std::string& range,
                     const std::function<void(const plan::PastCommit&, std::size_t)>& visit);

/// Parses a list of paths as `git diff --name-only` or a person writes it. Throws a UserError.
[[nodiscard]] Strings parse_path_list(std::string_view bytes, const fs::path& workspace);

}  // namespace ci_driver::facts
