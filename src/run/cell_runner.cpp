#include "cell_runner.hpp"

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/matrix/resolve.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/process/signals.hpp"
#include "enclosing_shells.hpp"
#include "result_folder.hpp"
#include "stage_files.hpp"
#include "stage_runner.hpp"

namespace ci_driver::run {

CellRunner::CellRunner(const Run& run, const CellRef& cell, const CellPaths& paths,
                       Secrets& secrets, const Collaborators& with, inputs::SharedInputs& shared,
                       results::Result& result)
    : m_run(run),
      m_settings(run.settings),
      m_cell(cell),
      m_job(*cell.definition.job),
      m_paths(paths),
      m_secrets(secrets),
      m_observer(with.observer),
      m_earlier_passes(with.earlier_passes),
      m_shared(shared),
      m_result(result),
      m_timer(cell.definition.settings.timeout),
      m_environment(run, cell.definition, paths),
      m_state(run, cell, paths, m_environment, secrets),
      m_watch(cell, run.is_visited(cell.index) ? nullptr : with.input_watcher),
      m_folders(run, cell, paths, secrets, with.observer),
      m_launcher(cell, paths, m_timer, secrets, m_watch, with),
      m_inputs(run, cell, paths, with, shared, m_timer, result),
      m_wheels(cell, paths, m_environment, secrets, m_launcher, with.observer, result) {}

void CellRunner::run(const CellInputs::RunNeed& run_need) {
  const bool is_partial = m_run.choice_of(m_cell.index) != nullptr;
  auto cache = is_partial ? std::nullopt : cache_of(m_cell, m_run.plan, m_settings);
  const auto claim = cache ? std::optional(wait_for_claim(*cache)) : std::nullopt;
  if (cache && restore(*cache)) {
    return;
  }
  set_up(run_need);
  if (!is_partial && turns_out_idle()) {
    m_result.status = results::Status::skipped;
    m_result.reason = k_nothing_applies;
    return;
  }
  std::optional<Production> production = begin_production();
  // The GPUs are leased for the stages alone, so that they idle through no transfer.
  run_stages(lease_gpus());
  m_folders.mend_links();
  m_state.stages_ended();
  m_settings.work_tree.stages_ended(m_cell.definition);
  finish_watch();
  if (m_result.status != results::Status::passed || is_partial || !production) {
    return;
  }
  if (m_job.is_cache()) {
    keep_cache(*production, cache);
  } else {
    m_result.outputs_digest = production->keep_outputs(m_result.outputs, m_secrets, m_observer);
  }
}

/// What its needs gave may rule out every stage. It then takes no GPU.
bool CellRunner::turns_out_idle() const {
  return m_cell.definition.may_end_as_skipped &&
         !has_work_in(m_run.matrix, m_cell.definition, m_environment.context());
}

void CellRunner::visit(const CellInputs::RunNeed& run_need, const Visit& visit) {
  set_up(run_need);
  const gpu::Lease lease = lease_gpus();
  {
    // What the user then writes among the outputs is the user's.
    const std::optional<Production> production = begin_production();
    run_stages(lease);
    m_state.stages_ended();
    m_settings.work_tree.stages_ended(m_cell.definition);
  }
  m_inputs.hand_over();
  std::ranges::for_each(prepare_for_upload(m_result, m_paths.result, m_secrets),
                        std::bind_front(&CellRunner::notice, this));
  if (process::caught_signal() != 0) {
    throw Interrupted("the run was cancelled");
  }
  const bool has_passed = m_result.status == results::Status::passed;
  m_folders.mend_links();
  fs::create_directories(m_paths.work / "shell");
  visit({command_to_visit(lease), m_paths.work / "shell",
         has_passed ? std::nullopt : std::optional(m_result.reason)});
}

process::Command CellRunner::command_to_visit(const gpu::Lease& lease) const {
  matrix::Invocation invocation;
  if (!m_settings.selection.stages.empty()) {
    const matrix::Step step =
        steps_of(m_run.matrix, m_cell.definition).at(m_run.choice_of(m_cell.index)->goal);
    const expr::Context& context = m_environment.context();
    if (const auto tasks = resolve_tasks(step, context, m_paths, "shell", FilePatterns::kept);
        !tasks.empty()) {
      fs::create_directories(StageFiles(m_paths, tasks.front().name).temp());
      invocation = tasks.front().invocation;
    }
  }
  process::Command command = m_environment.command_for(invocation, {});
  command.arguments.clear();
  note_held_by_shell(command.env, m_paths, lease);
  return command;
}

void CellRunner::set_up(const CellInputs::RunNeed& run_need) {
  give_notices();
  const bool has_state = m_state.take_up();
  // A probe may be slow, and the lease makes one too. This one only saves a futile set-up.
  check_machine(!has_state && m_cell.definition.uses_gpu());
  m_folders.open(m_timer);
  m_launcher.before_each_command([this] { m_folders.mend_links(); });
  const bool goes_on = has_state && go_on(run_need);
  if (const std::string state = m_state.describe(); !state.empty()) {
    notice(state);
  }
  if (goes_on) {
    m_result.packages = m_state.checkpoint().packages;
  } else {
    start_over(run_need);
  }
  fs::create_directories(m_paths.runner_temp);
}

bool CellRunner::go_on(const CellInputs::RunNeed& run_need) {
  m_inputs.fetch(run_need,
                 m_state.is_last_to_have_run() ? m_state.checkpoint().needs : StringMap());
  m_environment.add_needs(m_inputs.endings());
  return m_state.confirm(m_inputs.contents());
}

void CellRunner::start_over(const CellInputs::RunNeed& run_need) {
  m_state.start_over();
  if (!m_settings.selection.is_visit) {
    remove_tree(m_paths.result / results::k_artifacts_folder);
  }
  std::ranges::for_each(expand_path(m_paths.result, "supply-*.log"), remove_tree);
  if (!m_inputs.is_fresh()) {
    m_inputs.fetch(run_need);
    m_environment.add_needs(m_inputs.endings());
  }
  m_inputs.check_out(m_paths);
  if (m_cell.definition.has_wheels()) {
    const Deadline limit = m_timer.deadline();
    m_wheels.install(m_run);
  }
  m_state.inputs_are_ready(m_inputs.contents(), m_result.packages);
}

std::optional<Production> CellRunner::begin_production() {
  if (!m_cell.definition.delivers()) {
    return std::nullopt;
  }
  return std::make_optional<Production>(m_run, m_cell, m_paths, m_shared, m_inputs.placements());
}

store::Claim CellRunner::wait_for_claim(const inputs::Cache& cache) {
  const Stopwatch waiting;
  store::Claim claim = m_settings.services.store.claim(
      cache.key(), [&] { notice("waiting for another job on this machine to build it"); });
  m_timer.discount(waiting.elapsed());
  return claim;
}

bool CellRunner::restore(inputs::Cache& cache) {
  const Deadline limit = m_timer.deadline();
  const auto restored = cache.restore();
  if (!restored) {
    return false;
  }
  m_result.reason = "a build with this key came from " + restored->origin();
  // The plan did not know what that build opened, so this run may be the only one to record it.
  if (const auto& extended = cache.extended()) {
    m_shared.extend_key(m_cell.definition.id, *extended);
    m_result.observation = results::Observation{
        .opened = extended->opened, .gap = extended->gap, .fingerprint = extended->fingerprint};
  }
  publish(cache, *restored);
  return true;
}

/// Says where this run differs from what the matrix asks for.
void CellRunner::give_notices() const {
  const bool is_set_up_by_workflow = m_settings.context().runs_setup_and_after;
  const std::size_t steps =
      m_job.platform->setup.size() + m_job.setup.size() + m_job.after().size();
  if (steps > 0 && !is_set_up_by_workflow) {
    notice(fmt::format("skipping {} of 'setup' and 'after', which only Actions runs",
                       count_of(steps, "step")));
  }
  if (!m_job.platform->container.is_null() && !is_set_up_by_workflow) {
    notice("running on this machine, not in the platform's container");
  }
  if (!m_environment.withheld().empty()) {
    notice(fmt::format("a cache's build does not inherit {}; set what it needs in 'env'",
                       join_some(m_environment.withheld(), 5)));
  }
  for (const matrix::LocatedString& secret : m_job.secrets) {
    if (value_or(m_settings.env, secret.value).empty()) {
      notice(fmt::format("the secret {} is not set", secret.value));
    }
  }
}

void CellRunner::check_machine(bool probes_gpus) const {
  if (m_settings.no_gpu_check) {
    return;
  }
  const auto inventory =
      probes_gpus ? std::optional(gpu::probe(m_settings.gpu_allocator.host)) : std::nullopt;
  if (const auto why = why_unfit(*m_job.platform, m_settings.context().arch,
                                 inventory ? &*inventory : nullptr)) {
    const bool may_be_tried = !m_settings.context().is_workflow_step && !m_job.is_cache();
    throw InfraError("this machine cannot run {}'s cells: {}{}", m_job.platform->name, *why,
                     may_be_tried ? "; to try anyway, add --no-gpu-check" : "");
  }
}

void CellRunner::run_stages(const gpu::Lease& lease) {
  m_environment.use_gpus(lease);
  m_launcher.watch_gpus(m_settings.gpu_allocator.host, lease.devices);
  StageRunner(m_run, m_cell, m_paths, m_environment, m_state, m_secrets, m_launcher, m_observer,
              m_earlier_passes, m_result)
      .run_all();
}

gpu::Lease CellRunner::lease_gpus() {
  if (!m_cell.definition.uses_gpu() || m_settings.no_gpu_check) {
    return {};
  }
  refuse_gpus_of_shell(m_settings, gpu_request_of(*m_job.platform));
  const Stopwatch waiting;
  auto lease = m_settings.gpu_allocator.acquire(
      gpu_request_of(*m_job.platform), m_cell.definition.id,
      [&](const std::string& why) { notice("waiting for a GPU: " + why); });
  if (!lease) {
    throw Interrupted("the run was cancelled");
  }
  m_result.gpu_wait = waiting.elapsed().count();
  m_timer.discount(waiting.elapsed());
  for (const gpu::Device& device : lease->devices) {
    m_result.devices.push_back(
        {device.id, device.target, device.name, device.uuid, device.pci, device.driver});
    m_observer.progress(m_cell,
                        fmt::format("on {}: {} ({})", device.id, device.target, device.name));
  }
  return std::move(*lease);
}

/// Gives the cache the key that later plans will, if the build has opened something new.
void CellRunner::extend_key(inputs::Cache& cache) {
  const auto& observation = m_result.observation;
  if (!observation || (observation->fingerprint.empty() && !observation->is_stale)) {
    return;
  }
  // A stale build keeps its key and is not stored, but its dependants must know what it opened.
  const std::string fingerprint = m_result.later_fingerprint().value_or("");
  inputs::ExtendedKey extended{.key = plan::cache_key(m_job.name, fingerprint),
                               .fingerprint = fingerprint,
                               .opened = observation->opened,
                               .gap = observation->gap,
                               .by_needs = m_inputs.opened_by_caches(),
                               .path = m_job.cache().path.value};
  const auto reading = m_settings.work_tree.begin_reading();
  extended.contents = inputs::contents_digest(m_settings.workspace, extended);
  m_shared.extend_key(m_cell.definition.id, extended);
  cache.extend(std::move(extended));
}

void CellRunner::keep_cache(Production& production, std::optional<inputs::Cache>& cache) {
  if (cache) {
    extend_key(*cache);
  }
  production.finish_cache(m_secrets, cache ? cache->key() : "");
  if (!cache) {
    return;
  }
  if (why_unfit(*m_job.platform, m_settings.context().arch, nullptr)) {
    notice("it is not stored, as its key is another architecture's");
  } else if (!m_settings.work_tree.is_as_planned(m_cell.planned) ||
             m_settings.work_tree.rewritten_input(m_cell.definition, m_result.started)) {
    notice("it is not stored, as files of its key changed while it was built");
  } else if (m_result.observation && m_result.observation->is_stale) {
    notice("it is not stored, as files that it opened changed while it was built");
  } else if (const auto restored = cache->save()) {
    publish(*cache, *restored);
  }
}

void CellRunner::publish(const inputs::Cache& cache, const store::RestoredTree& restored) {
  const bool step_extends_keys = value_or(m_settings.env, "CI_DRIVER_EXTENDS_KEYS") == "true";
  if (!cache.publish(restored, step_extends_keys)) {
    return;
  }
  m_result.outputs[k_save_output] = "true";
  if (cache.extended() && !step_extends_keys) {
    notice("its key in GitHub's cache leaves out files that it opened; run `ci-driver generate`");
  }
}

}  // namespace ci_driver::run
