#include "ci_driver/run/runner.hpp"

#include <condition_variable>
#include <mutex>

#include "cell_inputs.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/results/load_pass.hpp"
#include "ci_driver/run/cell_queue.hpp"
#include "ci_driver/run/reservation.hpp"
#include "enclosing_shells.hpp"
#include "run_cell.hpp"

namespace ci_driver::run {
namespace {

/// Lets several threads take cells from one queue and run them.
class Workers {
public:
  Workers(const Run& run, const Collaborators& with, CellQueue& queue)
      : m_run(run),
        m_with(with),
        m_queue(queue),
        m_shared([&run] { return run.settings.work_tree.tracked_files(); }) {}

  /// Runs cells until none is left that can start, or a signal comes.
  void work() {
    while (const auto cell = wait_for_cell()) {
      try {
        finish(*cell, run_cell(m_run, *cell, m_with, m_shared));
      } catch (...) {
        finish(*cell, std::nullopt);
        throw;
      }
    }
  }

  /// In the matrix's order.
  std::vector<results::ResultFolder> results() && {
    std::vector<results::ResultFolder> all;
    all.reserve(m_finished.size());
    for (auto& [cell, finished] : m_finished) {
      all.push_back(std::move(finished));
    }
    return all;
  }

private:
  std::optional<std::size_t> wait_for_cell() {
    std::unique_lock lock(m_mutex);
    while (process::caught_signal() == 0) {
      if (const auto cell = m_queue.start_next(); cell || !m_queue.has_running_cells()) {
        return cell;
      }
      m_changed.wait(lock);
    }
    return std::nullopt;
  }

  void finish(std::size_t cell, std::optional<results::ResultFolder> finished) {
    const std::scoped_lock lock(m_mutex);
    m_queue.finish(cell, finished && finished->result.status <= results::Status::passed);
    if (finished) {
      m_finished.emplace(cell, std::move(*finished));
    }
    m_changed.notify_all();
  }

  const Run& m_run;
  const Collaborators& m_with;
  CellQueue& m_queue;
  inputs::SharedInputs m_shared;
  std::mutex m_mutex;
  std::condition_variable m_changed;
  std::map<std::size_t, results::ResultFolder> m_finished;
};

/// However this run ends, no earlier result may be taken for its own.
void remove_earlier_results(const Run& run) {
  for (const std::size_t cell : run.schedule.cells) {
    const CellPaths paths(run.settings, run.matrix.cells[cell]);
    if (const auto lock = paths.try_to_lock()) {
      remove_earlier_result(run, cell);
    }
  }
}

std::vector<CellRef> scheduled_cells(const Run& run) {
  std::vector<CellRef> cells;
  cells.reserve(run.schedule.cells.size());
  for (const std::size_t cell : run.schedule.cells) {
    cells.push_back(run.cell(cell));
  }
  return cells;
}

/// A rerun goes on from the needs as they last ran, even those whose passes are never reused.
std::vector<results::ResultFolder> results_of_needs(const matrix::Matrix& matrix,
                                                    const plan::Plan& plan,
                                                    const Settings& settings) {
  std::set<std::size_t> needs;
  for (const matrix::Cell& cell : matrix.cells) {
    std::ranges::copy(cell.needs(), std::inserter(needs, needs.end()));
  }
  std::vector<results::ResultFolder> passes;
  for (const std::size_t need : needs) {
    const plan::PlannedCell& planned = plan.cells[need];
    if (planned.fingerprint && !planned.cached_pass) {
      if (auto pass = results::load_pass(result_folder(settings, matrix.cells[need]), planned.id,
                                         planned.fingerprint)) {
        passes.push_back(std::move(*pass));
      }
    }
  }
  return passes;
}

}  // namespace

std::vector<results::ResultFolder> execute(const Run& run, const Collaborators& with) {
  for (const std::size_t cell : run.schedule.cells) {  // Before its needs are built in vain.
    refuse_folders_of_shell(run.settings, run.matrix.cells[cell]);
  }
  CellQueue queue(run.matrix, run.plan, run.schedule.cells, run.settings.only);
  const Reservation reservation(
      run.settings.workspace, queue.paths(), run.settings.env, [&](const std::string& path) {
        with.observer.run_waits(
            fmt::format("waiting for another run that uses {} in this workspace", path));
      });
  remove_earlier_results(run);
  with.observer.run_started(scheduled_cells(run));

  Workers workers(run, with, queue);
  in_parallel(std::min(run.settings.jobs, run.schedule.cells.size()), run.settings.jobs,
              [&](std::size_t /*worker*/) { workers.work(); });

  std::vector<results::ResultFolder> finished = std::move(workers).results();
  for (const auto& [result, folder] : finished) {
    if (!fs::exists(folder)) {  // A later stage has run `git clean`.
      write_file(folder / results::k_result_file, to_json(result));
    }
  }
  return finished;
}

FitCheck make_fit_check(const gpu::Host& host, const std::string& arch) {
  return
      [host, arch, inventory = std::optional<gpu::Inventory>()](const matrix::Cell& cell) mutable {
        if (cell.uses_gpu() && !inventory) {
          inventory = gpu::probe(host);
        }
        return why_unfit(cell.platform(), arch, cell.uses_gpu() ? &*inventory : nullptr);
      };
}

Machine this_machine(const matrix::Matrix& matrix, const plan::Plan& plan, const Settings& settings,
                     bool trust_results) {
  Machine machine;
  if (settings.no_gpu_check) {
    machine.why_unfit = [](const matrix::Cell&) { return std::nullopt; };
  } else {
    machine.why_unfit = make_fit_check(settings.gpu_allocator.host, settings.context().arch);
  }
  machine.has_cache = [&](std::size_t cell) {
    const auto cache = cache_of({cell, matrix.cells[cell], plan.cells[cell]}, plan, settings);
    return cache && (plan.cells[cell].action == plan::Action::reuse || cache->is_stored());
  };
  if (trust_results) {
    Strings damaged;  // Such a result simply stands for nothing.
    machine.earlier = results::load_results(settings.results, damaged);
  } else if (settings.selection.is_partial() && !settings.selection.is_fresh) {
    machine.earlier = results_of_needs(matrix, plan, settings);
  }
  return machine;
}

}  // namespace ci_driver::run
