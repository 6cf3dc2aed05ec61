#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/analysis/records.hpp"

namespace ci_driver::analysis {

/// The record of a runner, or of one GPU. A *trouble* is a fault, or a failure on inputs that
/// passed elsewhere.
struct MachineHealth {
  std::string runner = {};  ///< For a GPU, the one that it was last seen in.
  std::optional<results::Device> device = {};
  Strings platforms = {};
  std::size_t attempts = 0;
  std::size_t faults = 0;
  std::size_t failures = 0;
  std::size_t passed_elsewhere = 0;
  std::optional<double> queue_seconds = {};  ///< The median wait for the runner and its GPUs.
  double last_seen = 0;

  // Sickness is judged by the latest attempts, so that a repair or a new fault soon shows.
  std::size_t recent_attempts = 0;
  std::size_t recent_troubles = 0;
  std::optional<double> rate_of_peers = {};  ///< Of the others that run the same platforms.
  bool is_sick = false;
};

struct RunnerHealth {
  // Each has the sick ones first, then the rest by their share of recent troubles.
  std::vector<MachineHealth> runners;
  std::vector<MachineHealth> devices;
};

[[nodiscard]] RunnerHealth judge_runners(const Summaries& attempts, const RunRecords& runs);

/// "9 of its last 50 attempts ended in a fault or ..., against 0.4% on its peers"
[[nodiscard]] std::string describe_sickness(const MachineHealth& machine);

}  // namespace ci_driver::analysis
