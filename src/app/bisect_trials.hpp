#pragma once

#include <map>
#include <span>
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

/// Trials are the runs that this call, or an earlier one, has made itself.
enum class Among { all, trials };

/// Plans and runs the selected cells at any commit, and knows every result that they have had
/// there: in this call, in an earlier one, or in the history.
class BisectTrials {
public:
  /// `good` is the commit whose levels metrics are judged against.
  BisectTrials(const Project& project, const BisectRequest& request, const BisectRunner& run,
               std::string good);

  /// Why the last commit without fingerprints has none.
  [[nodiscard]] const std::string& obstacle() const { return m_obstacle; }
  [[nodiscard]] CellFingerprints fingerprints_at(const std::string& commit);
  [[nodiscard]] std::span<const results::Result> results_of(const std::string& cell,
                                                            const std::string& fingerprint,
                                                            Among among = Among::all);

  /// Runs `cells` at the commit. Returns the fingerprints under which their results are known,
  /// which differ from earlier ones if an undeclared input has been learnt since.
  [[nodiscard]] CellFingerprints run(const std::string& commit, const Strings& cells);

private:
  struct Planned {
    Project project;
    PlanToRun to_run;
    std::vector<std::size_t> cells;
  };

  struct Known {
    std::vector<results::Result> results;
    std::size_t recorded = 0;  ///< So many come first, and are from the history.
  };

  [[nodiscard]] Known& known_of(const std::string& cell, const std::string& fingerprint);
  [[nodiscard]] matrix::Matrix matrix_in_checkout() const;
  [[nodiscard]] Planned plan_at(const std::string& commit, bool may_reuse);
  [[nodiscard]] fs::path folder_of(const std::string& cell, const std::string& fingerprint) const;
  void add_recorded(const std::string& cell, const std::string& fingerprint,
                    std::vector<results::Result>& results);
  void keep(const results::Result& result, const std::string& fingerprint);

  const Project& m_project;
  const BisectRequest& m_request;
  const BisectRunner& m_run;
  std::string m_good;
  BisectCheckout m_checkout;
  fs::path m_kept;  ///< Has the results of earlier calls.
  std::map<std::pair<std::string, std::string>, Known> m_known;
  std::optional<FingerprintPart> m_environment;  ///< Of this call, as the history has it.
  std::string m_obstacle;
};

}  // namespace ci_driver::app
