#include "ci_driver/analysis/runner_health.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <tuple>
#include <unordered_map>

#include <fmt/core.h>

#include "ci_driver/base/number.hpp"
#include "ci_driver/base/statistics.hpp"

namespace ci_driver::analysis {
namespace {

using results::Status;

constexpr std::size_t k_attempts_judged = 50;
// A machine is sick if it has this many troubles, at this many times its peers' rate, and chance
// explains that no better than this.
constexpr std::size_t k_least_troubles = 3;
constexpr double k_times_worse = 3;
constexpr double k_most_chance = 0.005;

/// GitHub's own runners each serve one job, and have a number after this name.
std::string_view pool_of(std::string_view runner) {
  constexpr std::string_view hosted = "GitHub Actions";
  return runner.starts_with(hosted) ? hosted : runner;
}

/// One attempt on one machine.
struct Visit {
  const AttemptSummary* attempt;
  std::string machine;
  const results::Device* device;
  std::optional<double> queue_seconds;
};

struct Rate {
  double attempts = 0;
  double troubles = 0;
};

/// The chance of at least `least` troubles in `attempts`, if each has the chance `rate`.
double binomial_tail(std::size_t attempts, std::size_t least, double rate) {
  double term = std::pow(1 - rate, attempts);
  double tail = 1;
  for (std::size_t count = 0; count < least; ++count) {
    tail -= term;
    term *=
        static_cast<double>(attempts - count) / static_cast<double>(count + 1) * rate / (1 - rate);
  }
  return tail;
}

/// Tells whether the inputs of a failure passed on another machine.
class PassesElsewhere {
public:
  explicit PassesElsewhere(const std::vector<Visit>& visits) {
    for (const Visit& visit : visits) {
      if (visit.attempt->status == Status::failed && !visit.attempt->inputs.empty()) {
        m_passes[visit.attempt->inputs];
      }
    }
    for (const Visit& visit : visits) {
      if (const auto found = m_passes.find(visit.attempt->inputs);
          found != m_passes.end() && visit.attempt->status == Status::passed) {
        found->second.push_back(&visit);
      }
    }
  }

  [[nodiscard]] bool operator()(const Visit& failure) const {
    const auto found = m_passes.find(failure.attempt->inputs);
    return found != m_passes.end() && std::ranges::any_of(found->second, [&](const Visit* pass) {
             return pass->attempt->cell == failure.attempt->cell &&
                    pass->machine != failure.machine;
           });
  }

private:
  std::unordered_map<std::string_view, std::vector<const Visit*>> m_passes;
};

struct Machine {
  MachineHealth health;
  std::vector<double> waits;
  std::map<std::string, Rate> recent;  ///< By platform.

  void add(const Visit& visit, bool has_passed_elsewhere) {
    const AttemptSummary& attempt = *visit.attempt;
    if (health.attempts++ == 0) {
      health.runner = pool_of(attempt.runner);
      health.device = visit.device ? std::optional(*visit.device) : std::nullopt;
      health.last_seen = attempt.started;
    }
    health.faults += attempt.status == Status::fault ? 1U : 0U;
    health.failures += attempt.status == Status::failed ? 1U : 0U;
    health.passed_elsewhere += has_passed_elsewhere ? 1U : 0U;
    if (visit.queue_seconds) {
      waits.push_back(*visit.queue_seconds);
    }
    if (health.attempts <= k_attempts_judged) {
      const bool is_trouble = attempt.status == Status::fault || has_passed_elsewhere;
      Rate& rate = recent[CellId::parse(attempt.cell).platform()];
      ++rate.attempts;
      rate.troubles += is_trouble ? 1 : 0;
      ++health.recent_attempts;
      health.recent_troubles += is_trouble ? 1U : 0U;
    }
  }

  /// `all` has the recent attempts of every machine, this one's too.
  void compare_with_peers(const std::map<std::string, Rate>& all) {
    Rate peers;
    for (const auto& [platform, own] : recent) {
      health.platforms.push_back(platform);
      peers.attempts += all.at(platform).attempts - own.attempts;
      peers.troubles += all.at(platform).troubles - own.troubles;
    }
    if (peers.attempts == 0) {
      return;
    }
    health.rate_of_peers = peers.troubles / peers.attempts;
    // Jeffreys' estimate, since a few clean attempts do not show that the peers never have trouble.
    const double expected = (peers.troubles + 0.5) / (peers.attempts + 1);
    const auto troubles = static_cast<double>(health.recent_troubles);
    health.is_sick =
        health.recent_troubles >= k_least_troubles &&
        troubles >= k_times_worse * expected * static_cast<double>(health.recent_attempts) &&
        binomial_tail(health.recent_attempts, health.recent_troubles, expected) < k_most_chance;
  }
};

std::vector<MachineHealth> judge_machines(const std::vector<Visit>& visits) {
  const PassesElsewhere passes_elsewhere(visits);
  std::map<std::string_view, Machine> machines;
  for (const Visit& visit : visits) {
    machines[visit.machine].add(visit,
                                visit.attempt->status == Status::failed && passes_elsewhere(visit));
  }
  std::map<std::string, Rate> all;
  for (const auto& [name, machine] : machines) {
    for (const auto& [platform, rate] : machine.recent) {
      all[platform].attempts += rate.attempts;
      all[platform].troubles += rate.troubles;
    }
  }
  std::vector<MachineHealth> judged;
  for (auto& [name, machine] : machines) {
    machine.compare_with_peers(all);
    if (!machine.waits.empty()) {
      machine.health.queue_seconds = median(std::move(machine.waits));
    }
    judged.push_back(std::move(machine.health));
  }
  std::ranges::sort(judged, {}, [](const MachineHealth& machine) {
    const double share =
        static_cast<double>(machine.recent_troubles) / static_cast<double>(machine.recent_attempts);
    return std::tuple(!machine.is_sick, -share, machine.runner,
                      machine.device ? machine.device->id : "");
  });
  return judged;
}

}  // namespace

RunnerHealth judge_runners(const Summaries& attempts, const RunRecords& runs) {
  std::map<std::tuple<std::uint64_t, std::size_t, std::string_view>, double> queued;
  std::deque<AttemptSummary> lost;
  for (const RunRecord& run : runs) {
    for (const RunRecord::Job& job : run.jobs) {
      queued[{run.run, run.run_attempt, job.cell}] = job.queue_seconds;
      if (job.is_lost) {
        lost.push_back({.cell = job.cell,
                        .status = Status::fault,
                        .run = run.run,
                        .run_attempt = run.run_attempt,
                        .runner = job.runner,
                        .started = run.time});
      }
    }
  }
  std::vector<Visit> on_runners;
  const auto visit = [&](const AttemptSummary& attempt) {
    if (attempt.is_evidence() || (attempt.status == Status::fault && !attempt.is_partial)) {
      const auto wait = queued.find({attempt.run, attempt.run_attempt, attempt.cell});
      // In a workflow, the wait for the GPUs alone would make the queue look short.
      const bool is_known = wait != queued.end() || (attempt.run == 0 && !attempt.devices.empty());
      const double for_runner = wait == queued.end() ? 0 : wait->second;
      on_runners.push_back(
          {&attempt, std::string(pool_of(attempt.runner)), nullptr,
           is_known ? std::optional(for_runner + attempt.gpu_wait) : std::nullopt});
    }
  };
  std::ranges::for_each(attempts, visit);
  std::ranges::for_each(lost, visit);
  std::ranges::sort(on_runners, std::greater(),
                    [](const Visit& one) { return one.attempt->started; });

  std::vector<Visit> on_devices;
  for (const Visit& one : on_runners) {
    for (const results::Device& device : one.attempt->devices) {
      // A runner in a container may have a new name for each job, while its GPU stays the same.
      on_devices.push_back({one.attempt,
                            device.uuid.empty() ? one.machine + "/" + device.id : device.uuid,
                            &device, one.queue_seconds});
    }
  }
  return {judge_machines(on_runners), judge_machines(on_devices)};
}

std::string describe_sickness(const MachineHealth& machine) {
  return fmt::format(
      "{} of its last {} attempts ended in a fault, or failed where another passed, against {}% on "
      "its peers",
      machine.recent_troubles, machine.recent_attempts,
      format_decimal(100 * machine.rate_of_peers.value_or(0)));
}

}  // namespace ci_driver::analysis
