#include "ci_driver/run/runner.hpp"

#include <condition_variable>

#include "cell_runner.hpp"
#include "cell_setup.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/run/reservation.hpp"
#include "footprint.hpp"
#include "input_fetcher.hpp"

namespace ci_driver::run {
namespace {

/// Hands out cells as their needs pass.
class Queue {
public:
  Queue(const Run& run, const Collaborators& with, SharedState& shared)
      : m_run(run), m_with(with), m_shared(shared), m_waiting(run.schedule.cells) {
    for (const std::size_t cell : m_waiting) {
      m_footprints.try_emplace(cell, run.matrix, run.plan, cell);
    }
  }

  /// All that its cells write, or are given.
  [[nodiscard]] Strings paths() const {
    std::set<std::string> paths;
    for (const auto& [cell, footprint] : m_footprints) {
      std::ranges::move(footprint.paths(), std::inserter(paths, paths.end()));
    }
    return {paths.begin(), paths.end()};
  }

  void work() {
    while (const auto cell = take()) {
      try {
        finish(*cell, run_cell(m_run, *cell, m_with, m_shared));
      } catch (...) {
        finish(*cell, std::nullopt);
        throw;
      }
    }
  }

  std::vector<results::ResultFolder> results() && {
    std::vector<results::ResultFolder> all;
    all.reserve(m_finished.size());
    for (auto& [cell, stored] : m_finished) {
      all.push_back(std::move(stored));
    }
    return all;
  }

private:
  [[nodiscard]] bool is_ready(std::size_t cell) const {
    const auto has_passed = [&](std::size_t need) {
      const auto found = m_finished.find(need);
      return found == m_finished.end() ? !has(m_run.schedule.cells, need)
                                       : found->second.result.status == results::Status::passed;
    };
    return std::ranges::all_of(m_run.matrix.cells[cell].needs(), has_passed) &&
           std::ranges::none_of(m_running, [&](std::size_t other) {
             return m_footprints.at(cell).collides_with(m_footprints.at(other));
           });
  }

  std::optional<std::size_t> take() {
    std::unique_lock lock(m_mutex);
    while (process::caught_signal() == 0) {
      const auto ready =
          std::ranges::find_if(m_waiting, [&](std::size_t cell) { return is_ready(cell); });
      if (ready != m_waiting.end()) {
        m_running.push_back(*ready);
        m_waiting.erase(ready);
        return m_running.back();
      }
      if (m_running.empty()) {  // Whatever still waits, waits for a need that failed.
        break;
      }
      m_changed.wait(lock);
    }
    return std::nullopt;
  }

  void finish(std::size_t cell, std::optional<results::ResultFolder> stored) {
    const std::scoped_lock lock(m_mutex);
    std::erase(m_running, cell);
    if (stored) {
      m_finished.emplace(cell, std::move(*stored));
    }
    m_changed.notify_all();
  }

  const Run& m_run;
  const Collaborators& m_with;
  SharedState& m_shared;
  std::map<std::size_t, Footprint> m_footprints;
  std::mutex m_mutex;
  std::condition_variable m_changed;
  std::vector<std::size_t> m_waiting;
  std::vector<std::size_t> m_running;
  std::map<std::size_t, results::ResultFolder> m_finished;
};

}  // namespace

Machine this_machine(const matrix::Matrix& matrix, const plan::Plan& plan, const Settings& settings,
                     bool trust_results) {
  Machine machine;
  machine.why_unfit = [&settings, inventory = std::optional<gpu::Inventory>()](
                          const matrix::Cell& cell) mutable {
    if (cell.uses_gpu() && !settings.no_gpu_check && !inventory) {
      inventory = gpu::probe(settings.gpu_allocator.host);
    }
    return settings.no_gpu_check
               ? std::nullopt
               : why_unfit(cell.platform(), settings.arch, cell.uses_gpu() ? &*inventory : nullptr);
  };
  machine.has_cache = [&](std::size_t cell) {
    const auto cache = cache_of(matrix.cells[cell], plan.cells[cell], settings);
    return cache && (plan.cells[cell].action == plan::Action::reuse || cache->is_stored());
  };
  if (trust_results) {
    Strings damaged;  // Such a result simply stands for nothing.
    machine.earlier = results::load_results(settings.results, damaged);
  }
  return machine;
}

std::vector<results::ResultFolder> execute(const Run& run, const Collaborators& with) {
  SharedState shared(run.settings);
  Queue queue(run, with, shared);
  const Reservation reservation(
      run.settings.workspace, queue.paths(), run.settings.env, [&](const std::string& path) {
        with.observer.run_waits(
            fmt::format("waiting for another run that uses {} in this workspace", path));
      });
  // However this run ends, no earlier result may be taken for its own.
  for (const std::size_t cell : run.schedule.cells) {
    if (const auto lock = try_lock_cell(run.settings, run.matrix.cells[cell])) {
      remove_tree(result_folder(run.settings, run.matrix.cells[cell]));
    }
  }
  in_parallel(std::min(run.settings.jobs, run.schedule.cells.size()), run.settings.jobs,
              [&](std::size_t /*worker*/) { queue.work(); });

  std::vector<results::ResultFolder> finished = std::move(queue).results();
  for (const auto& [result, folder] : finished) {
    if (!fs::exists(folder)) {  // A later stage has run `git clean`.
      write_file(folder / results::k_result_file, to_json(result));
    }
  }
  return finished;
}

}  // namespace ci_driver::run
