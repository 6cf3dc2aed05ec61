#pragma once

#include "cell_setup.hpp"
#include "ci_driver/supply/cache.hpp"
#include "executor.hpp"
#include "narrator.hpp"
#include "outputs.hpp"

namespace ci_driver::run {

/// Brings a cell what it needs. What goes wrong is thrown: a Mistake if it is the change's doing,
/// else a Fault.
class Provisions {
public:
  /// Runs a need that was not scheduled, because its stored copy has gone. True if it passed.
  using RunNeed = std::function<bool(std::size_t cell)>;

  Provisions(const CellSetup& setup, Executor& executor, Narrator& narrator,
             results::Result& result)
      : m_setup(setup), m_executor(executor), m_narrator(narrator), m_result(result) {}

  /// Outputs, caches and assets.
  void take_needs(Deliveries& deliveries, const RunNeed& run_need);
  void install_wheels();

private:
  /// These are false if it is nowhere to be had.
  bool take_cache(std::size_t index, bool ran_here, Deliveries& deliveries);
  bool take_outputs(std::size_t index, bool ran_here, Deliveries& deliveries);
  void install(const supply::Installation& step);
  void note(const std::string& name, const std::string& what, const Stopwatch& clock);

  const CellSetup& m_setup;
  Executor& m_executor;
  Narrator& m_narrator;
  results::Result& m_result;
  std::vector<Deliveries::Use> m_uses;
};

/// Without a repository a cache has no key, and so is never stored.
[[nodiscard]] std::optional<supply::Cache> cache_of(const matrix::Cell& cell,
                                                    const plan::PlannedCell& planned,
                                                    const Settings& settings);

}  // namespace ci_driver::run
