#pragma once

#include "ci_driver/app/keyed_jobs.hpp"
#include "ci_driver/app/need_passes.hpp"
#include "ci_driver/facts/snapshot.hpp"

namespace ci_driver::app {

/// A run's plan, with the keys that later plans will give the same files once more has been learnt.
/// What a cell leaves for later runs is stored under these, so that it neither outlives a file that
/// the cell opened nor has to be made again.
class LearntPlan {
public:
  /// `start` must have a checkout. `needs` are the run's, and must outlive this object.
  LearntPlan(const Project& project, plan::Plan plan, const facts::Snapshot& start,
             NeedPasses& needs, LearntInputs learnt);
  LearntPlan(const LearntPlan&) = delete;
  LearntPlan& operator=(const LearntPlan&) = delete;
  ~LearntPlan() = default;

  [[nodiscard]] const matrix::Matrix& matrix() const { return m_project.matrix; }
  [[nodiscard]] const plan::Plan& plan() const { return m_plan; }
  [[nodiscard]] facts::Snapshot& snapshot() { return m_snapshot; }
  [[nodiscard]] NeedPasses& needs() { return m_needs; }
  [[nodiscard]] KeyedJobs& keyed_jobs() { return m_keyed_jobs; }

private:
  Project m_project;
  facts::Snapshot m_snapshot;
  plan::Plan m_plan;
  NeedPasses m_needs;
  KeyedJobs m_keyed_jobs;
};

}  // namespace ci_driver::app
