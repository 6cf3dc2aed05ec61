#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "ci_driver/git/exact_checkout.hpp"
#include "ci_driver/run/runner.hpp"
#include "learnt_plan.hpp"
#include "work_tree_watcher.hpp"

namespace ci_driver::app {

/// Has a run's cells watched, and records what they open as each ends. It must hear of that end
/// before the observers that record passes.
class InputLearner final : public run::InputWatcher, public run::RunObserver {
public:
  /// The arguments must outlive it.
  InputLearner(const Project& project, const run::Run& run, WorkTreeWatcher& work_tree,
               NeedPasses& needs)
      : m_project(project), m_run(run), m_work_tree(work_tree), m_needs(needs) {}

  [[nodiscard]] std::unique_ptr<observe::Watch> watch(const run::CellRef& cell,
                                                      const StringMap& variables) override;
  void learn(const run::CellRef& cell, observe::Sighting sighting, const LearntInputs& by_caches,
             results::Result& result) override;
  void cell_ended(const run::CellRef& cell, const results::ResultFolder& finished) override;

  /// The plan that gave a cell's result its later fingerprint. Null if that is the planned one.
  [[nodiscard]] std::shared_ptr<LearntPlan> learnt_plan_of(const run::CellRef& cell);

private:
  /// What is kept of a cell from the start of its watch.
  struct Watched {
    bool is_checkout_clean = false;
    std::shared_ptr<LearntPlan> learnt_plan = {};
  };

  [[nodiscard]] bool is_clean(std::size_t cell, git::Compared compared) const;
  [[nodiscard]] std::vector<bool> declared_files(std::size_t cell) const;
  [[nodiscard]] std::vector<const results::Result*> lessons(const run::CellRef& cell,
                                                            const results::Result& result);
  [[nodiscard]] bool may_change_keys(const run::CellRef& cell, const results::Result& result);
  [[nodiscard]] LearntInputs learnt_after(const run::CellRef& cell, const LearntInputs& by_caches,
                                          const results::Result& result);
  [[nodiscard]] std::vector<results::Result> ended_shards(const run::CellRef& cell,
                                                          const results::Result& result);
  void find_later_keys(const run::CellRef& cell, const LearntInputs& by_caches,
                       results::Result& result);
  [[nodiscard]] bool has_changed_since(const LearntPlan& later, std::size_t cell,
                                       double time) const;

  const Project& m_project;
  const run::Run& m_run;
  WorkTreeWatcher& m_work_tree;
  NeedPasses& m_needs;
  std::mutex m_mutex;                                                  ///< For the rest.
  std::map<std::size_t, Watched> m_watched;                            ///< By cell.
  std::map<std::string, std::vector<results::Result>> m_ended_shards;  ///< By job.
};

}  // namespace ci_driver::app
