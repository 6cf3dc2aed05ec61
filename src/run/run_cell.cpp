#include "run_cell.hpp"

#include <array>

#include "cell_runner.hpp"
#include "ci_driver/process/signals.hpp"
#include "result_folder.hpp"
#include "secret_names.hpp"

namespace ci_driver::run {
namespace {

using results::Result;
using results::Status;

/// Waits until no other run uses the cell's folders. Gives nothing if a signal came first.
std::optional<Fd> lock_folders(const CellRef& cell, const CellPaths& paths, RunObserver& observer) {
  std::optional<Fd> lock = paths.try_to_lock();
  if (!lock) {
    observer.run_waits(
        fmt::format("waiting for another run of {} in this workspace", cell.definition.id));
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
  return run.selection_of(index).why_partial();
}

std::string reproduce_command(const Run& run, std::size_t index) {
  const std::array events{"", " --event-name push", " --event-name schedule"};
  std::string command =
      fmt::format("{} run {}{}{}", run.settings.command, shell_quote(run.matrix.cells[index].id),
                  events.at(static_cast<std::size_t>(run.plan.tier)),
                  run.settings.no_gpu_check ? " --no-gpu-check" : "");
  for (const auto& [name, source] : run.plan.wheel_overrides) {
    command += " --wheels " + shell_quote(fmt::format("{}={}", name, source));
  }
  for (const std::string& option : run.selection_of(index).as_options()) {
    command += " " + shell_quote(option);
  }
  return command;
}

Result new_result(const Run& run, std::size_t index) {
  Result result;
  result.cell = run.matrix.cells[index].id;
  result.fingerprint = run.plan.cells[index].fingerprint;
  result.partial = why_partial(run, index);
  result.attempt = run.settings.context().attempt;
  result.started = seconds_since_1970();
  result.host = run.settings.context().host;
  result.reproduce = reproduce_command(run, index);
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
  if (process::caught_signal() != 0 && result.status != Status::passed) {
    worsen(result, Status::cancelled, "the run was cancelled");
  }
  return message;
}

Result run_to_result(const Run& run, const CellRef& cell, const CellPaths& paths,
                     const Collaborators& with, inputs::SharedInputs& shared) {
  const auto run_need = [&](std::size_t need) {
    const auto finished = run_cell(run, need, with, shared);
    return finished && finished->result.status == Status::passed;
  };
  const Stopwatch clock;
  Result result = new_result(run, cell.index);
  Secrets secrets;
  add_secrets(secrets, run.matrix, *cell.definition.job, run.settings.env);
  const auto error = run_catching(result, [&] {
    with.observer.cell_started(cell);
    CellRunner(run, cell, paths, secrets, with, shared, result).run(run_need);
  });
  if (error) {
    with.observer.cell_aborted(cell, secrets.mask(*error));
  }
  for (const std::string& notice : prepare_for_upload(result, paths.result, secrets)) {
    with.observer.notice(cell, notice);
  }
  result.seconds = clock.elapsed().count();
  return result;
}

results::ResultFolder write_result(Result result, const fs::path& folder) {
  write_file(folder / results::k_result_file, to_json(result));
  return {std::move(result), folder};
}

}  // namespace

std::optional<results::ResultFolder> run_cell(const Run& run, std::size_t index,
                                              const Collaborators& with,
                                              inputs::SharedInputs& shared) {
  const CellRef cell = run.cell(index);
  const CellPaths paths(run.settings, cell.definition);
  const auto lock = lock_folders(cell, paths, with.observer);
  if (!lock) {
    return std::nullopt;
  }
  remove_tree(paths.result);
  if (auto earlier = with.earlier_passes.take_pass(cell, paths.result)) {
    earlier->reason = "it passed before, and its needs have made the same outputs again";
    results::ResultFolder pass = write_result(std::move(*earlier), paths.result);
    with.observer.cell_reused(cell, pass);
    return pass;
  }
  results::ResultFolder finished =
      write_result(run_to_result(run, cell, paths, with, shared), paths.result);
  with.observer.cell_ended(cell, finished);
  return finished;
}

}  // namespace ci_driver::run
