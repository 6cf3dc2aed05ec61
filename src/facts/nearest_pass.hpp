#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/history/history.hpp"
#include "ci_driver/plan/explanation.hpp"
#include "ci_driver/plan/fingerprint.hpp"

namespace ci_driver::facts {

/// Finds each cell's nearest pass in the history. That is a pass of its very fingerprint, if there
/// is one. Otherwise it is the pass with the fewest differences, and the newest of those, among the
/// latest passes of each scope and the passes at HEAD's recent ancestors.
///
/// A listing that is lost is a warning. The other errors of `History` are thrown.
class NearestPassFinder {
public:
  /// `history` must be up to date. `environment` is this call's part, with its blobs in `lister`.
  /// All the references must outlive it.
  NearestPassFinder(history::History& history, const plan::Plan& plan,
                    plan::FingerprintLister& lister, std::optional<FingerprintPart> environment,
                    fs::path workspace);

  /// The cell must have a fingerprint.
  [[nodiscard]] plan::CellHistory find(std::size_t cell);
  /// As `find`. If the cell has not run with its present fingerprint, this also compares the
  /// packages that its latest attempt had installed.
  [[nodiscard]] plan::CellHistory find_with_latest_packages(std::size_t cell);

private:
  struct Search;
  using Records = std::vector<history::RecordRef>;

  [[nodiscard]] Search search(std::size_t cell);
  void consider_same_fingerprint(Search& search);
  void consider_other_fingerprints(const Records& passes, Search& search);
  [[nodiscard]] std::optional<history::Attempt> read_pass(const std::string& cell,
                                                          const history::RecordRef& record);
  void consider(const history::RecordRef& pass, const Fingerprint& now, Search& search);
  [[nodiscard]] plan::CellHistory conclude(Search search);

  [[nodiscard]] BlobSource blobs_of(const history::RecordRef& record) const;
  [[nodiscard]] StringMap installed_in(const history::Attempt& attempt);
  [[nodiscard]] Fingerprint with_environment(Fingerprint fingerprint) const;
  [[nodiscard]] const Strings& recent_commits();
  void warn_once(const InfraError& error);

  history::History& m_history;
  const plan::Plan& m_plan;
  plan::FingerprintLister& m_lister;
  std::optional<FingerprintPart> m_environment;
  fs::path m_workspace;
  std::size_t m_candidates;  ///< How many of a scope's latest passes are compared for each cell.
  ListingReader m_reader;
  std::optional<Strings> m_recent_commits;
  bool m_has_warned = false;
};

}  // namespace ci_driver::facts
