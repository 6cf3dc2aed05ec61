#include "ci_driver/history/bundle.hpp"

#include "bundle_artifacts.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "layout.hpp"
#include "scope_folder.hpp"

namespace ci_driver::history {
namespace {

/// Folding costs a gate one request for each run, and saves every reader as many.
constexpr std::size_t k_runs_in_a_fold = 32;
/// A gate whose job times out is red.
constexpr Duration k_folding_time = std::chrono::minutes(2);

void copy_records_of_results(const fs::path& results, const fs::path& folder) {
  // A download of a single artifact has no folder of that artifact's name.
  copy_history(results / k_history_folder, folder);
  for (const std::string& artifact : names_in(results)) {
    copy_history(results / artifact / k_history_folder, folder);
  }
}

/// The bundles of the runs since the last fold, if there are enough for another.
std::vector<github::Artifact> bundles_to_fold(const Sources& sources, const std::string& scope) {
  const double oldest = seconds_since_1970() - sources.keep.count();
  const auto last_fold = list_bundles(sources, BundleKind::fold, scope, oldest, 1);
  auto bundles =
      list_bundles(sources, BundleKind::run, scope,
                   last_fold.empty() ? oldest : last_fold.front().created, 4 * k_runs_in_a_fold);
  if (bundles.size() + 1 < k_runs_in_a_fold) {
    bundles.clear();
  }
  return bundles;
}

/// Adds earlier runs' bundles to `folder` if a fold is due, and gives their ids. A bundle that is
/// left out loses nothing: readers then download it by itself.
std::vector<std::uint64_t> fold_earlier_runs(const Sources& sources, const fs::path& folder) {
  const std::string& scope = sources.scopes().own;
  std::vector<std::uint64_t> folded;
  if (!sources.rest || !scope.starts_with("branch/")) {
    return folded;
  }
  try {
    const Deadline deadline(k_folding_time, "it takes too long");
    for (const github::Artifact& bundle : bundles_to_fold(sources, scope)) {
      try {
        std::ignore = import_bundle(sources, bundle, folder);
        folded.push_back(bundle.id);
      } catch (const UserError& error) {
        log::debug("{}", printable(error.what()));
      }
    }
  } catch (const InfraError& error) {
    log::warning("the history of earlier runs was not all folded: {}", error.what());
  } catch (const TimedOut& timeout) {
    log::warning("the history of earlier runs was not all folded: {}", timeout.what());
  }
  return folded;
}

}  // namespace

std::optional<std::string> bundle_for_artifact(const Sources& sources, const fs::path& results,
                                               const fs::path& folder) {
  copy_records_of_results(results, folder);
  if (!fs::exists(folder)) {
    return std::nullopt;
  }
  const std::vector<std::uint64_t> folded = fold_earlier_runs(sources, folder);
  write_manifest(folder, folded);
  return bundle_name(folded.empty() ? BundleKind::run : BundleKind::fold, sources.scopes().own);
}

void add_records_of_results(const Sources& sources, const fs::path& results) {
  copy_records_of_results(results, local_folder(sources, sources.scopes().own));
}

}  // namespace ci_driver::history
