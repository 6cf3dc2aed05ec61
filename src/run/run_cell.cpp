#include "run_cell.hpp"

#include "cell_runner.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/cutoff/reused_result.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/run/last_runs.hpp"
#include "enclosing_shells.hpp"
#include "reproduce.hpp"
#include "result_folder.hpp"
#include "secret_names.hpp"
#include "stage_files.hpp"

namespace ci_driver::run {
namespace {

using results::Result;
using results::Status;

/// Waits until no other run uses the cell's folders. Gives nothing if a signal came first.
std::optional<Fd> lock_folders(const CellRef& cell, const CellPaths& paths, RunObserver& observer) {
  std::optional<Fd> lock = paths.try_to_lock();
  if (!lock) {
    observer.run_waits(fmt::format(
        "waiting for another run of {} in this workspace, or a shell in it", cell.definition.id));
  }
  while (!lock && process::sleep_for(std::chrono::milliseconds(100))) {
    lock = paths.try_to_lock();
  }
  return lock;
}

std::optional<std::string> why_partial(const Run& run, std::size_t index) {
  if (run.settings.no_gpu_check && !run.matrix.cells[index].job->is_cache()) {
    return "it ran with --no-gpu-check";
  }
  if (run.choice_of(index)) {
    return "it ran with " + run.settings.selection.option();
  }
  return std::nullopt;
}

Result new_result(const Run& run, std::size_t index) {
  Result result;
  result.cell = run.matrix.cells[index].id;
  result.fingerprint = run.plan.cells[index].fingerprint;
  result.partial = why_partial(run, index);
  result.attempt = run.settings.context().attempt;
  result.started = seconds_since_1970();
  result.host = run.settings.context().host;
  result.runner = run.settings.context().runner;
  result.durations = run.plan.expectations.durations_of(result.cell);
  result.tier = run.plan.tier;
  result.schedule = run.plan.trigger.schedule.value_or("");
  result.params = run.plan.trigger.params;
  return result;
}

/// Turns whatever `work` throws into the result's status. Returns the error's message, unless it
/// was a cancellation.
std::optional<std::string> run_catching(Result& result, const std::function<void()>& work) {
  std::optional<std::string> message;
  try {
    work();
  } catch (const TimedOut& late) {
    worsen(result, Status::failed, message.emplace(late.what()));
  } catch (const Interrupted&) {
    worsen(result, Status::cancelled, "the run was cancelled");
  } catch (const UserError& error) {
    worsen(result, Status::failed, message.emplace(error.what()));
  } catch (const std::exception& error) {
    worsen(result, Status::fault, message.emplace(error.what()));
  }
  if (process::caught_signal() != 0 && result.status > Status::passed) {
    worsen(result, Status::cancelled, "the run was cancelled");
  }
  return message;
}

CellInputs::RunNeed need_runner(const Run& run, const Collaborators& with,
                                inputs::SharedInputs& shared) {
  return [&run, &with, &shared](std::size_t need) {
    const auto finished = run_cell(run, need, with, shared);
    return finished && finished->result.status == Status::passed;
  };
}

void visit_cell(const Run& run, const CellRef& cell, const CellPaths& paths,
                const Collaborators& with, inputs::SharedInputs& shared) {
  Result unused = new_result(run, cell.index);
  Secrets secrets;
  add_secrets(secrets, run.matrix, *cell.definition.job, run.settings.env);
  CellRunner(run, cell, paths, secrets, with, shared, unused)
      .visit(need_runner(run, with, shared), with.visit);
}

void compare_with_past(const Hindsight& hindsight, const fs::path& folder, Result& result) {
  if (result.needs != hindsight.needs) {  // A need was made again, or did not arrive.
    result.key.clear();
    return;
  }
  if (result.key.empty()) {  // Otherwise what it opened has changed its key.
    result.key = hindsight.key;
  }
  result.would_be_cut_off = hindsight.would_be_cut_off;
  if (hindsight.earlier_outputs && hindsight.earlier_outputs->digest != result.outputs_digest) {
    if (const auto made = results::load_manifest({result, folder})) {
      result.unreproducible = cutoff::compare_builds(*hindsight.earlier_outputs, *made);
    }
  }
}

Result run_to_result(const Run& run, const CellRef& cell, const CellPaths& paths,
                     const Collaborators& with, inputs::SharedInputs& shared) {
  const Stopwatch clock;
  Result result = new_result(run, cell.index);
  Secrets secrets;
  add_secrets(secrets, run.matrix, *cell.definition.job, run.settings.env);
  Hindsight hindsight;
  std::optional<CellRunner> runner;
  const auto error = run_catching(result, [&] {
    // The past is read before the observers hide any of it, and they hear of the start even if that
    // fails.
    std::exception_ptr unread;
    try {
      hindsight = with.earlier_passes.look_back(cell);
    } catch (...) {
      unread = std::current_exception();
    }
    with.observer.cell_started(cell);
    if (unread) {
      std::rethrow_exception(unread);
    }
    runner.emplace(run, cell, paths, secrets, with, shared, result)
        .run(need_runner(run, with, shared));
  });
  if (runner) {
    runner->finish_watch();
    runner.reset();
  }
  if (error) {
    with.observer.cell_aborted(cell, secrets.mask(*error));
  }
  compare_with_past(hindsight, paths.result, result);
  for (const std::string& notice : prepare_for_upload(result, paths.result, secrets)) {
    with.observer.notice(cell, notice);
  }
  // After the names are masked, since quoting would hide a secret in them from the mask.
  result.reproduce = secrets.mask(reproduce_command(run, cell.index, result));
  result.seconds = clock.elapsed().count();
  return result;
}

/// Whatever goes wrong here, the cell runs; and if it is the machine, its result will say so.
std::optional<Result> try_to_cut_off(const CellRef& cell, const fs::path& folder,
                                     const Collaborators& with) {
  try {
    return with.earlier_passes.take_pass(cell, folder);
  } catch (const std::runtime_error& error) {
    log::debug("{} is not cut off: {}", cell.definition.id, error.what());
    remove_tree(folder);
    return std::nullopt;
  }
}

results::ResultFolder write_result(Result result, const fs::path& folder) {
  // If a power failure tears a partial result, it is still no pass.
  write_file(folder / results::k_result_file, to_json(result),
             result.partial ? Durability::checked_by_digest : Durability::synced);
  return {std::move(result), folder};
}

}  // namespace

void remove_earlier_result(const Run& run, std::size_t index) {
  const Selection& selection = run.settings.selection;
  const fs::path folder = result_folder(run.settings, run.matrix.cells[index]);
  if (!run.choice_of(index) || (selection.is_fresh && !selection.is_visit)) {
    remove_tree(folder);
  } else if (!selection.is_visit) {
    for (const std::string_view file : {results::k_result_file, results::k_manifest_file,
                                        std::string_view(matrix::k_outputs_file), k_summary_file}) {
      remove_tree(folder / file);
    }
  }
}

std::optional<results::ResultFolder> run_cell(const Run& run, std::size_t index,
                                              const Collaborators& with,
                                              inputs::SharedInputs& shared) {
  const CellRef cell = run.cell(index);
  const CellPaths paths(run.settings, cell.definition);
  refuse_folders_of_shell(run.settings, cell.definition);
  const auto lock = lock_folders(cell, paths, with.observer);
  if (!lock) {
    return std::nullopt;
  }
  if (run.is_visited(index)) {
    visit_cell(run, cell, paths, with, shared);
    return std::nullopt;
  }
  remove_earlier_result(run, index);
  if (auto earlier = try_to_cut_off(cell, paths.result, with)) {
    results::ResultFolder pass = write_result(std::move(*earlier), paths.result);
    with.observer.cell_reused(cell, pass);
    return pass;
  }
  results::ResultFolder finished =
      write_result(run_to_result(run, cell, paths, with, shared), paths.result);
  with.observer.cell_ended(cell, finished);
  if (!run.settings.context().is_workflow_step) {
    update_last_run(paths.workspace, finished.result, run.choice_of(index));
  }
  return finished;
}

}  // namespace ci_driver::run
