#pragma once

#include "cell_setup.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/inputs/cache.hpp"
#include "executor.hpp"
#include "shared_state.hpp"

namespace ci_driver::run {

/// Brings a cell what it needs. What goes wrong is thrown: a UserError if it is the change's doing,
/// else an InfraError.
class InputFetcher {
public:
  /// Runs a need that was not scheduled, because its stored copy has gone. True if it passed.
  using RunNeed = std::function<bool(std::size_t cell)>;

  InputFetcher(const CellSetup& setup, SharedState& shared, Executor& executor,
               const Collaborators& with, results::Result& result)
      : m_setup(setup), m_shared(shared), m_executor(executor), m_with(with), m_result(result) {}

  /// Outputs, caches and assets.
  void take_needs(const RunNeed& run_need);
  void install_wheels();

  /// Of the needs that it has taken.
  [[nodiscard]] std::vector<const inputs::Placement*> placements() const;

private:
  Delivery take_or_make(std::size_t index, const RunNeed& run_need);
  /// These give nothing if it is nowhere to be had.
  std::optional<Delivery> take(std::size_t index, bool ran_here);
  std::optional<Delivery> take_cache(std::size_t index, bool ran_here);
  std::optional<Delivery> take_outputs(std::size_t index, bool ran_here);
  [[nodiscard]] std::optional<results::ResultFolder> find_outputs(std::size_t index,
                                                                  bool ran_here) const;
  void install(const inputs::Installation& step);
  void note(const std::string& name, const std::string& what, const Stopwatch& clock);

  const CellSetup& m_setup;
  SharedState& m_shared;
  Executor& m_executor;
  const Collaborators& m_with;
  results::Result& m_result;
  std::vector<SharedState::Use> m_uses;
  std::optional<inputs::Environment> m_environment;
};

/// Limits waits and transfers to what is left of the job's timeout.
[[nodiscard]] Deadline deadline_of(const CellSetup& setup, const Executor& executor);

/// Without a repository a cache has no key, and so is never stored.
[[nodiscard]] std::optional<inputs::Cache> cache_of(const matrix::Cell& cell,
                                                    const plan::PlannedCell& planned,
                                                    const Settings& settings);

}  // namespace ci_driver::run
