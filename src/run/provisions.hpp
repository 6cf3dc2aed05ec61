#pragma once

#include "executor.hpp"
#include "narrator.hpp"
#include "outputs.hpp"

namespace ci_driver::run {

/// Brings a cell what it needs, and keeps what it makes for others. What goes wrong is thrown: a
/// Mistake if it is the change's doing, else a Fault.
class Provisions {
public:
  Provisions(const CellSetup& setup, Executor& executor, Narrator& narrator)
      : m_setup(setup), m_executor(executor), m_narrator(narrator) {}

  /// Outputs, caches and assets.
  void take_needs(Deliveries& deliveries);
  void install_wheels(results::Result& result);
  /// Packs its outputs, or stamps its cache.
  void keep_products(const Outputs& outputs);

private:
  void take_need(std::size_t index, Deliveries& deliveries);
  /// With `blames_machine`, the command's failure cannot be the change's.
  void run_supply(results::Result& result, const std::string& name, const Strings& command,
                  bool blames_machine);

  const CellSetup& m_setup;
  Executor& m_executor;
  Narrator& m_narrator;
  std::vector<Deliveries::Use> m_uses;
};

/// Whether `cell` is a cache, and a build with its planned key lies at its path.
[[nodiscard]] bool is_in_place(const matrix::Cell& cell, const plan::PlannedCell& planned,
                               const fs::path& workspace);

}  // namespace ci_driver::run
