#pragma once

#include "ci_driver/history/passes.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::run {

/// Keeps what one run of a cell means for later plans: a clean pass may be reused, and a failure or
/// a flaky pass voids the earlier ones. So does a run that never gets to `finish`.
class Recording {
public:
  /// Before the cell's stages start. Throws an InfraError.
  Recording(const Run& run, std::size_t index);

  /// Where no store can keep the record, gives the name for the artifact that must, after the
  /// workflow's id.
  [[nodiscard]] std::optional<std::string> finish(const results::ResultFolder& stored) const;

private:
  [[nodiscard]] std::optional<std::string> why_unfit_for_reuse(double started) const;
  [[nodiscard]] bool keep_pass(const results::ResultFolder& stored) const;

  const Run& m_run;
  const matrix::Cell& m_cell;
  const plan::PlannedCell& m_planned;
  std::optional<history::AttemptGuard> m_attempt;  ///< Nothing for a cell that is never reused.
};

/// Puts in `folder` the earlier pass of a cell that is planned to run only because a need runs, if
/// all its needs have made the same outputs again.
[[nodiscard]] std::optional<results::Result> take_earlier_pass(const Run& run, std::size_t index,
                                                               const fs::path& folder);

/// The passing result of the planned fingerprint in `folder`, if it has one.
[[nodiscard]] std::optional<results::ResultFolder> pass_in(const fs::path& folder,
                                                           const plan::PlannedCell& planned);

}  // namespace ci_driver::run
