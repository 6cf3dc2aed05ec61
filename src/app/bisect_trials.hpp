#pragma once

#include <map>
#include <string>
#include <vector>

#include "bisect_checkout.hpp"
#include "ci_driver/app/bisect.hpp"
#include "ci_driver/app/plan.hpp"
#include "ci_driver/core/fingerprint.hpp"

namespace ci_driver::app {

/// The fingerprint of each selected cell at one commit. It is empty if they cannot be planned
/// there.
using CellFingerprints = StringMap;

/// Plans and runs the selected cells at any commit, and knows every result that they have had
/// there: in this call, in an earlier one, or in the history.
class BisectTrials {
public:
  BisectTrials(const Project& project, const BisectRequest& request, const BisectRunner& run);

  /// Why the last commit without fingerprints has none.
  [[nodiscard]] const std::string& obstacle() const { return m_obstacle; }
  [[nodiscard]] CellFingerprints fingerprints_at(const std::string& commit);
  [[nodiscard]] const std::vector<results::Result>& results_of(const std::string& cell,
                                                               const std::string& fingerprint);

  /// Whether this call, or an earlier one, has run cells with these fingerprints.
  [[nodiscard]] bool has_tried(const CellFingerprints& fingerprints) const;

  /// Runs `cells` at the commit. Returns the fingerprints under which their results are known,
  /// which differ from earlier ones if an undeclared input has been learnt since.
  [[nodiscard]] CellFingerprints run(const std::string& commit, const Strings& cells);

private:
  struct Planned {
    Project project;
    PlanToRun to_run;
    std::vector<std::size_t> cells;
  };

  [[nodiscard]] matrix::Matrix matrix_in_checkout() const;
  [[nodiscard]] Planned plan_at(const std::string& commit, bool may_reuse);
  [[nodiscard]] fs::path folder_of(const std::string& cell, const std::string& fingerprint) const;
  void add_recorded(const std::string& cell, const std::string& fingerprint,
                    std::vector<results::Result>& results);
  void keep(const results::Result& result, const std::string& fingerprint);

  const Project& m_project;
  const BisectRequest& m_request;
  const BisectRunner& m_run;
  BisectCheckout m_checkout;
  fs::path m_kept;  ///< Has the results of earlier calls.
  std::map<std::pair<std::string, std::string>, std::vector<results::Result>> m_results;
  std::optional<FingerprintPart> m_environment;  ///< Of this call, as the history has it.
  std::string m_obstacle;
};

}  // namespace ci_driver::app
