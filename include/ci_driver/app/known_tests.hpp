#pragma once

#include <optional>
#include <vector>

#include "ci_driver/app/project.hpp"
#include "ci_driver/app/trigger.hpp"
#include "ci_driver/results/last_run.hpp"

namespace ci_driver::app {

/// The names of the tests that the cells' last local runs had, sorted and each once. No selectors
/// mean every cell.
[[nodiscard]] Strings known_test_names(const Checkout& checkout, const Strings& selectors);

/// Tells what each cell's last run had: from `elsewhere` if that is given, and else from the
/// workspace.
class LastRuns {
public:
  /// The arguments must outlive this object.
  LastRuns(const Checkout& checkout, const fs::path& results,
           const std::optional<std::vector<results::Result>>& elsewhere)
      : m_checkout(checkout), m_results(results), m_elsewhere(elsewhere) {}

  [[nodiscard]] std::optional<results::LastRun> of(const matrix::Cell& cell) const;
  /// Throws a UserError if none of the selected cells has a last run.
  void require_any(const Strings& selectors) const;
  /// The latest tier in which one of the selected cells failed, or else presubmit. It adds to
  /// `choices` the parameters and the schedule that they failed with. Throws a UserError if they
  /// differ in one that is not chosen.
  [[nodiscard]] Tier recall_failures(const Strings& selectors, TriggerChoices& choices) const;
  /// The cells that failed elsewhere, and that this matrix does not have.
  [[nodiscard]] Strings unknown_failed_cells() const;

private:
  const Checkout& m_checkout;
  const fs::path& m_results;
  const std::optional<std::vector<results::Result>>& m_elsewhere;
};

}  // namespace ci_driver::app
