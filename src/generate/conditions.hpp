#pragma once

#include "refine_jobs.hpp"

namespace ci_driver::generate {

/// Writes the expressions that decide whether a job of the main workflow starts.
class Conditions {
public:
  Conditions(const std::vector<Caller>& callers, const RefineJobs& refiners)
      : m_callers(callers), m_refiners(refiners) {}

  /// The cells that are left for a job to run: a list, or null.
  [[nodiscard]] std::string cells_of(const matrix::Job& job) const;
  [[nodiscard]] Node of_caller(const Caller& caller) const;
  /// For a caller's refine job, which has work if `is_due` holds.
  [[nodiscard]] Node of_refine_job(const Caller& caller, const std::string& is_due) const;
  /// `ID=RESULT` for each caller that it follows, and that was to run but did not pass.
  [[nodiscard]] Node unpassed(const Caller& caller) const;
  /// What a caller's `setup` and `after` read of its needs.
  [[nodiscard]] Node needed(const Caller& caller) const;

private:
  [[nodiscard]] std::string has_not_passed(const matrix::Job& job) const;
  [[nodiscard]] std::string any_has_not_passed(const std::vector<const matrix::Job*>& jobs) const;
  [[nodiscard]] std::string all_have_passed(const std::vector<const matrix::Job*>& jobs) const;

  const std::vector<Caller>& m_callers;
  const RefineJobs& m_refiners;
};

}  // namespace ci_driver::generate
