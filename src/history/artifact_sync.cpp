#include "artifact_sync.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include <fmt/format.h>

#include "bundle_artifacts.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/progress.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::history {
namespace {

using Artifacts = std::vector<github::Artifact>;

/// GitHub allows a workflow's token 1,000 requests an hour, and the repository's runs need theirs.
constexpr std::size_t k_most_downloads = 400;
/// One bad artifact must not hide the rest, but several mean that GitHub is in trouble.
constexpr std::size_t k_most_failures = 3;
constexpr std::size_t k_recent_bundles = 3;
/// Enough for the runs since the last fold, and for the folds of 500 runs before those.
constexpr std::size_t k_latest_bundles = 48;
/// An artifact is listed only once its upload has ended, which may be after a newer one is.
constexpr Duration k_upload_overlap = std::chrono::hours(1);

/// Imports a scope's bundles, and remembers on disk which it has.
class BundleImporter {
public:
  BundleImporter(const Sources& sources, const ScopeFolder& folder)
      : m_sources(sources), m_folder(folder), m_ids_file(folder.path() / "imported-artifacts") {
    for (const std::string& id : words(try_read_file(m_ids_file).value_or(""))) {
      m_imported.insert(parse_unsigned(id).value_or(0));
    }
  }

  /// Whether a bundle could not be downloaded, so that a later call should try it again.
  [[nodiscard]] bool has_failures() const { return m_failures > 0; }

  /// Throws an InfraError once it has used its share of the requests, or too many have failed.
  void import(Artifacts bundles, bool shows_progress) {
    std::erase_if(bundles,
                  [&](const github::Artifact& bundle) { return m_imported.contains(bundle.id); });
    ProgressBar progress("artifacts downloaded", shows_progress);
    for (std::size_t i = 0; i < bundles.size(); ++i) {
      if (++m_downloads > k_most_downloads) {
        progress.clear();
        throw InfraError("one call downloads at most {} artifacts; ask again for the older ones",
                         k_most_downloads);
      }
      progress.show(i, bundles.size());
      import_one(bundles[i]);
    }
    progress.clear();
  }

private:
  void import_one(const github::Artifact& bundle) {
    try {
      std::vector<std::uint64_t> ids = import_bundle(m_sources, bundle, m_folder.path());
      ids.push_back(bundle.id);
      m_imported.insert(ids.begin(), ids.end());
      append_file(m_ids_file, fmt::format("\n{}\n", fmt::join(ids, " ")));
    } catch (const UserError& error) {
      log::warning("the history leaves out a bundle: {}", printable(error.what()));
    } catch (const InfraError& error) {
      if (++m_failures == k_most_failures) {
        throw;
      }
      log::warning("the history leaves out the bundle of run {}: {}", bundle.run,
                   printable(error.what()));
    }
  }

  const Sources& m_sources;
  const ScopeFolder& m_folder;
  fs::path m_ids_file;
  std::set<std::uint64_t> m_imported;
  std::size_t m_downloads = 0;
  std::size_t m_failures = 0;
};

Artifacts bundles_of_recent_runs(const Sources& sources, const std::string& scope) {
  Artifacts bundles;
  if (!sources.recent_runs) {
    return bundles;
  }
  for (const RecentRun& run :
       sources.recent_runs->in_scope(scope, seconds_since_1970() - sources.keep.count())) {
    std::ranges::copy_if(
        run.artifacts, std::back_inserter(bundles),
        [&](const github::Artifact& artifact) { return is_bundle(artifact, sources, scope); });
  }
  return bundles;
}

/// The mark's file has a time by GitHub's clock, and the `keep-history` of the call that wrote it.
/// Returns that time, up to which all bundles have been imported; or zero if `keep` reaches further
/// back than that call did.
double imported_until(const fs::path& mark, Duration keep) {
  const Strings fields = words(try_read_file(mark).value_or(""));
  const bool covers_keep =
      fields.size() == 2 && parse_decimal(fields[1]) >= std::ceil(keep.count());
  return covers_keep ? parse_decimal(fields[0]).value_or(0) : 0;
}

void pull_branch(const Sources& sources, const ScopeFolder& folder) {
  const fs::path mark = folder.path() / "imported-until";
  const double until = imported_until(mark, sources.keep);
  const double since =
      std::max(until - k_upload_overlap.count(), seconds_since_1970() - sources.keep.count());

  BundleImporter importer(sources, folder);
  double newest = until;
  // The folds come first, as each makes many other downloads needless.
  for (const BundleKind kind : {BundleKind::fold, BundleKind::run}) {
    const Artifacts bundles = list_bundles(sources, kind, folder.scope(), since);
    importer.import(bundles, sources.store.options().shows_progress);
    newest = bundles.empty() ? newest : std::max(newest, bundles.front().created);
  }
  if (newest != until && !importer.has_failures()) {
    write_file(mark, fmt::format("{:.0f} {:.0f}", newest, std::ceil(sources.keep.count())),
               Durability::checked_by_digest);
  }
}

/// A branch's folds and the bundles since the last of them, or a pull request's bundles.
Artifacts latest_bundles(const Sources& sources, const std::string& scope) {
  if (!sources.rest || !scope.starts_with("branch/")) {
    return bundles_of_recent_runs(sources, scope);
  }
  const double oldest = seconds_since_1970() - sources.keep.count();
  const Artifacts folds = list_bundles(sources, BundleKind::fold, scope, oldest, k_latest_bundles);
  Artifacts bundles = list_bundles(
      sources, BundleKind::run, scope,
      folds.empty() ? oldest : folds.front().created - k_upload_overlap.count(), k_latest_bundles);
  bundles.insert(bundles.end(), folds.begin(), folds.end());
  std::ranges::sort(bundles, std::greater(), [](const github::Artifact& bundle) {
    return std::pair(bundle.created, bundle.run);
  });
  bundles.resize(std::min(bundles.size(), k_latest_bundles));
  return bundles;
}

/// Whether the folder has all that is wanted among its records from after `time`.
bool has_wanted_since(const ScopeFolder& folder, WantedRecords wanted, double time) {
  const std::string first = record_name_at(time);
  for (const std::string& day : folder.days()) {
    for (const std::string& name :
         day < day_in_name(first) ? Strings() : names_in(folder.path() / day_folder(day))) {
      if (const std::string record = day_folder(day) + "/" + name;
          record > first && is_record_name(record)) {
        wanted.take(record);
      }
    }
  }
  return wanted.has_all();
}

void pull_artifacts_or_warn(const std::function<void()>& pull) {
  try {
    pull();
  } catch (const InfraError& error) {
    log::warning("the history in GitHub's artifacts was not all read: {}", error.what());
  }
}

}  // namespace

void pull_all_from_artifacts(const Sources& sources, const ScopeFolder& folder) {
  pull_artifacts_or_warn([&] {
    if (sources.rest && folder.scope().starts_with("branch/")) {
      pull_branch(sources, folder);
    } else {
      BundleImporter(sources, folder)
          .import(bundles_of_recent_runs(sources, folder.scope()), false);
    }
  });
}

void pull_recent_from_artifacts(const Sources& sources, const ScopeFolder& folder) {
  pull_artifacts_or_warn([&] {
    Artifacts bundles = bundles_of_recent_runs(sources, folder.scope());
    bundles.resize(std::min(bundles.size(), k_recent_bundles));
    if (!bundles.empty()) {
      BundleImporter(sources, folder).import(std::move(bundles), false);
    }
  });
}

void pull_latest_from_artifacts(const Sources& sources, const ScopeFolder& folder,
                                const WantedRecords& wanted) {
  pull_artifacts_or_warn([&] {
    BundleImporter importer(sources, folder);
    for (const github::Artifact& bundle : latest_bundles(sources, folder.scope())) {
      // A runner that lasts may have older records, with a gap after them.
      if (has_wanted_since(folder, wanted, bundle.created + 1)) {
        return;
      }
      importer.import({bundle}, false);
    }
  });
}

}  // namespace ci_driver::history
