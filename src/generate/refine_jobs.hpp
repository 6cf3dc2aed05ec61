#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "pieces.hpp"

namespace ci_driver::generate {

class Conditions;

/// The jobs of the main workflow that run `ci-driver refine`. Callers with the same needs share
/// one. It points into `callers`.
class RefineJobs {
public:
  explicit RefineJobs(const std::vector<Caller>& callers);

  [[nodiscard]] bool empty() const { return m_groups.empty(); }
  /// The id of the one that refines a job's cells. Empty if there is none.
  [[nodiscard]] std::string id_for(const matrix::Job& job) const;
  /// Adds the ids of a job's refine job and of its caller.
  void add_with_refiner(const matrix::Job& job, Strings& ids) const;
  /// The ids of all jobs that must end before a caller's cells can be refined.
  [[nodiscard]] Strings jobs_before(const Caller& caller) const;
  /// The one that refines a caller's cells. `checkout` is the plan job's step.
  [[nodiscard]] Node job_for(const Caller& caller, const matrix::Matrix& matrix,
                             const Node& checkout, const Conditions& conditions) const;

private:
  /// Counts from 1, and is 0 for a job that none refines.
  [[nodiscard]] std::size_t number_for(const matrix::Job& job) const;
  [[nodiscard]] std::vector<Node> download_steps(const Caller& caller) const;

  const std::vector<Caller>& m_callers;
  std::vector<std::vector<const Caller*>> m_groups;
};

}  // namespace ci_driver::generate
