#include "learnt_plan.hpp"

#include <utility>

#include "ci_driver/facts/opened_files.hpp"
#include "ci_driver/plan/fingerprint.hpp"

namespace ci_driver::app {
namespace {

Project with_learnt(Project project, LearntInputs learnt) {
  project.matrix.learnt = std::move(learnt);
  return project;
}

plan::Plan with_fingerprints(plan::Plan plan, const matrix::Matrix& matrix,
                             const facts::Snapshot& snapshot) {
  Strings own;
  const Strings all = plan::fingerprints(matrix, plan.eval_context(), snapshot.input_sets,
                                         snapshot.digests, plan.resolved_wheels, &own);
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    plan.cells[i].fingerprint = all[i];
    plan.cells[i].own_fingerprint = own[i];
  }
  plan.learnt = matrix.learnt;
  return plan;
}

NeedPasses::Finder finder_in(NeedPasses& needs) {
  return [&needs](std::size_t need) {
    const results::ResultFolder* pass = needs.pass_of(need);
    return pass ? std::optional(*pass) : std::nullopt;
  };
}

}  // namespace

LearntPlan::LearntPlan(const Project& project, plan::Plan plan, const facts::Snapshot& start,
                       NeedPasses& needs, LearntInputs learnt)
    : m_project(with_learnt(project, std::move(learnt))),
      m_snapshot(facts::rehash(start, m_project.matrix, plan.tier, project.matrix_file)),
      m_plan(with_fingerprints(std::move(plan), m_project.matrix, m_snapshot)),
      m_needs(m_project, m_plan, finder_in(needs)),
      m_keyed_jobs(m_project, m_plan, m_needs, std::bind_front(&LearntPlan::snapshot, this)) {}

}  // namespace ci_driver::app
