#include "cell_runner.hpp"

#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/inputs/cache.hpp"
#include "ci_driver/process/signals.hpp"
#include "input_fetcher.hpp"
#include "production.hpp"
#include "result_folder.hpp"
#include "stage_runner.hpp"

namespace ci_driver::run {
namespace {

using results::Result;
using results::StageResult;
using results::Status;

class CellRunner {
public:
  CellRunner(CellSetup& setup, const Collaborators& with, SharedState& shared, Result& result)
      : m_setup(setup),
        m_settings(setup.settings),
        m_job(setup.job),
        m_with(with),
        m_shared(shared),
        m_result(result) {}

  void run() {
    const auto cache = m_setup.selection.is_partial()
                           ? std::nullopt
                           : cache_of(m_setup.cell, m_setup.planned, m_settings);
    const auto claim = cache ? std::optional(wait_for_claim(*cache)) : std::nullopt;
    if (cache && restore(*cache)) {
      return;
    }
    remove_tree(m_setup.work);
    fs::create_directories(m_setup.scratch);
    give_notices();
    check_machine();
    m_inputs.take_needs([&](std::size_t need) {
      const auto stored = run_cell(m_setup.run, need, m_with, m_shared);
      return stored && stored->result.status == Status::passed;
    });
    // The GPU is leased last, and given back first, so that it idles through no transfer.
    m_inputs.install_wheels();
    std::optional<Production> production;
    if (!m_setup.cell.products().empty()) {
      production.emplace(m_setup, m_shared, m_inputs.placements());
    }
    run_stages(lease_gpus());
    m_settings.note_made_files(m_setup.cell);
    if (m_result.status != Status::passed || m_setup.selection.is_partial() || !production) {
      return;
    }
    if (m_job.is_cache()) {
      keep_cache(*production, cache);
    } else {
      m_result.outputs_digest = production->keep_outputs(m_with.observer);
    }
  }

private:
  void notice(const std::string& text) const { m_with.observer.notice(m_setup.ref, text); }

  /// Says where this run differs from what the matrix asks for.
  void give_notices() const {
    const std::size_t steps =
        m_job.platform->setup.size() + m_job.setup.size() + m_job.after().size();
    if (steps > 0 && !m_settings.in_actions) {
      notice(fmt::format("skipping {} of 'setup' and 'after', which only Actions runs",
                         count_of(steps, "step")));
    }
    if (!m_job.platform->container.is_null() && !m_settings.in_actions) {
      notice("running on this machine, not in the platform's container");
    }
    if (!m_setup.withheld.empty()) {
      notice(fmt::format("a cache's build does not inherit {}; set what it needs in 'env'",
                         join_some(m_setup.withheld, 5)));
    }
    for (const matrix::LocatedString& secret : m_job.secrets) {
      if (value_or(m_settings.env, secret.value).empty()) {
        notice(fmt::format("the secret {} is not set", secret.value));
      }
    }
  }

  store::Claim wait_for_claim(const inputs::Cache& cache) {
    const Stopwatch waiting;
    store::Claim claim = m_settings.services.store.claim(
        cache.key(), [&] { notice("waiting for another job on this machine to build it"); });
    m_executor.discount(waiting.elapsed());
    return claim;
  }

  bool restore(const inputs::Cache& cache) {
    const Deadline limit = deadline_of(m_setup, m_executor);
    const auto restored = cache.restore();
    if (restored) {
      m_result.reason = "a build with this key came from " + restored->origin();
      publish(cache, *restored);
    }
    return restored.has_value();
  }

  void publish(const inputs::Cache& cache, const store::RestoredTree& restored) {
    if (cache.publish(restored)) {
      m_result.outputs[k_save_output] = "true";
    }
  }

  void keep_cache(Production& production, const std::optional<inputs::Cache>& cache) {
    production.finish_cache(cache ? cache->key() : "");
    if (!cache) {
      return;
    }
    if (why_unfit(*m_job.platform, m_settings.arch, nullptr)) {
      notice("it is not stored, as its key is another architecture's");
    } else if (!has(m_settings.current_fingerprints(), m_setup.planned.fingerprint) ||
               m_settings.rewritten_input(m_setup.cell, m_result.started)) {
      notice("it is not stored, as files of its key changed while it was built");
    } else if (const auto restored = cache->save()) {
      publish(*cache, *restored);
    }
  }

  void check_machine() const {
    if (m_settings.no_gpu_check) {
      return;
    }
    const auto inventory = m_setup.cell.uses_gpu()
                               ? std::optional(gpu::probe(m_settings.gpu_allocator.host))
                               : std::nullopt;
    if (const auto why =
            why_unfit(*m_job.platform, m_settings.arch, inventory ? &*inventory : nullptr)) {
      throw InfraError("this machine cannot stand for {}: {}", m_job.platform->name, *why);
    }
  }

  gpu::Lease lease_gpus() {
    if (!m_setup.cell.uses_gpu() || m_settings.no_gpu_check) {
      return {};
    }
    const Stopwatch waiting;
    auto lease = m_settings.gpu_allocator.acquire(
        gpu_request_of(*m_job.platform), m_setup.cell.id,
        [&](const std::string& why) { notice("waiting for a GPU: " + why); });
    if (!lease) {
      throw Interrupted("the run was cancelled");
    }
    m_executor.discount(waiting.elapsed());
    m_setup.devices = lease->devices;
    std::ranges::transform(lease->locks, std::back_inserter(m_setup.locks), &Fd::get);
    for (const gpu::Device& device : lease->devices) {
      m_result.devices.push_back(
          {device.id, device.target, device.name, device.uuid, device.pci, device.driver});
      m_with.observer.progress(
          m_setup.ref, fmt::format("on {}: {} ({})", device.id, device.target, device.name));
    }
    return std::move(*lease);
  }

  [[nodiscard]] std::optional<std::string> why_skipped(const matrix::Step& step,
                                                       const Strings& names) const {
    const expr::Context& context = m_setup.context;
    if (!m_setup.selection.includes_step(names)) {
      return "not named by --stage";
    }
    if (step.applies(context)) {
      return m_executor.why_stopped();
    }
    if (context.failed && step.applies({context.names, false})) {
      return "an earlier stage failed";
    }
    return "its 'if' is false: " + step.conditions();
  }

  /// A stage that runs `git clean` takes them away.
  void restore_folders() const {
    prepare_state_folder(m_settings.workspace);
    fs::create_directories(m_setup.scratch);
    fs::create_directories(m_setup.folder);
  }

  void run_stages(const gpu::Lease& /*held*/) {
    for (const matrix::Step& step : steps_of(m_setup.run.matrix, m_setup.cell)) {
      const Strings names = step.names(m_setup.context);
      const std::string name = join(names, " / ");
      if (const auto why = why_skipped(step, names)) {
        // The job's time can run out between two stages, and that is no pass.
        if (why == m_executor.why_stopped()) {
          worsen(m_result, Status::failed, *why);
        }
        m_result.stages.push_back({name, Status::skipped, *why});
        continue;
      }
      const std::string stem = file_stem(m_result.stages.size() + 1, name);
      StageResult stage = observe_stage(name, m_setup, m_with.observer, [&] {
        return run_step(step, stem, m_setup, m_executor, m_result);
      });
      restore_folders();
      // A stage's leave to fail does not cover the job's own timeout.
      stage.allow_failure =
          step.limits().allow_failure.value_or(false) && !m_executor.why_stopped();
      if (stage.status != Status::passed) {
        m_with.observer.stage_failed(m_setup.ref, stage);
      }
      if (stage.status > (stage.allow_failure ? Status::failed : Status::passed)) {
        m_setup.context.failed = true;
        worsen(m_result, stage.status, fmt::format("stage '{}': {}", name, stage.reason));
      }
      m_result.tests.add(stage.cases);
      m_result.stages.push_back(std::move(stage));
    }
    if (std::ranges::all_of(m_result.stages, [](const StageResult& stage) {
          return stage.status == Status::skipped;
        })) {
      worsen(m_result, Status::failed, "no stage ran");
    }
  }

  CellSetup& m_setup;
  const Settings& m_settings;
  const matrix::Job& m_job;
  const Collaborators& m_with;
  SharedState& m_shared;
  Result& m_result;
  Executor m_executor{m_setup, m_with};
  InputFetcher m_inputs{m_setup, m_shared, m_executor, m_with, m_result};
};

/// Nothing if a signal came first.
std::optional<Fd> wait_for_cell(const Settings& settings, const matrix::Cell& cell,
                                RunObserver& observer) {
  std::optional<Fd> lock = try_lock_cell(settings, cell);
  if (!lock) {
    observer.run_waits(fmt::format("waiting for another run of {} in this workspace", cell.id));
  }
  while (!lock && process::sleep_for(std::chrono::milliseconds(100))) {
    lock = try_lock_cell(settings, cell);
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
  result.attempt = run.settings.attempt;
  result.started = seconds_since_1970();
  result.host = run.settings.host;
  result.reproduce = reproduce_command(run, index);
  return result;
}

/// Turns whatever `work` throws into the result's status.
void run_catching(const CellRef& cell, Result& result, RunObserver& observer,
                  const std::function<void()>& work) {
  const auto end_early = [&](Status status, const char* reason) {
    worsen(result, status, reason);
    observer.cell_aborted(cell, reason);
  };
  try {
    work();
  } catch (const TimedOut& late) {
    end_early(Status::failed, late.what());
  } catch (const Interrupted&) {
    worsen(result, Status::cancelled, "the run was cancelled");
  } catch (const UserError& error) {
    end_early(Status::failed, error.what());
  } catch (const std::exception& error) {
    end_early(Status::fault, error.what());
  }
  if (process::caught_signal() != 0 && result.status != Status::passed) {
    worsen(result, Status::cancelled, "the run was cancelled");
  }
}

results::ResultFolder write_result(Result result, const fs::path& folder) {
  write_file(folder / results::k_result_file, to_json(result));
  return {std::move(result), folder};
}

}  // namespace

std::optional<results::ResultFolder> run_cell(const Run& run, std::size_t index,
                                              const Collaborators& with, SharedState& shared) {
  const CellRef cell = run.cell(index);
  const auto lock = wait_for_cell(run.settings, cell.definition, with.observer);
  if (!lock) {
    return std::nullopt;
  }
  const fs::path folder = result_folder(run.settings, cell.definition);
  remove_tree(folder);
  if (auto earlier = with.earlier_passes.take_pass(cell, folder)) {
    earlier->reason = "it passed before, and its needs have made the same outputs again";
    results::ResultFolder pass = write_result(std::move(*earlier), folder);
    with.observer.cell_reused(cell, pass);
    return pass;
  }

  const Stopwatch clock;
  Result result = new_result(run, index);
  std::optional<CellSetup> setup;
  run_catching(cell, result, with.observer, [&] {
    with.observer.cell_started(cell);
    setup.emplace(run, index);
    CellRunner(*setup, with, shared, result).run();
  });
  if (setup) {
    for (const std::string& notice : make_fit_to_upload(result, folder, setup->secrets)) {
      with.observer.notice(cell, notice);
    }
  }
  result.seconds = clock.elapsed().count();
  results::ResultFolder finished = write_result(std::move(result), folder);
  with.observer.cell_ended(cell, finished);
  return finished;
}

}  // namespace ci_driver::run
