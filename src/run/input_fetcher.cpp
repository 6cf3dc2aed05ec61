#include "input_fetcher.hpp"

#include "ci_driver/inputs/asset.hpp"
#include "ci_driver/matrix/resolve.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "outputs.hpp"
#include "stage_runner.hpp"

namespace ci_driver::run {
namespace {

using results::StageResult;
using results::Status;

/// Whether pip failed for want of a network or a disk, and not for what it was asked to install.
bool is_machines_doing(const fs::path& log) {
  const std::string text = try_read_file(log, 16 * k_mebibyte).value_or("");
  const Strings signs{"NewConnectionError", "ReadTimeoutError", "ConnectTimeoutError",
                      "ProxyError",         "SSLError",         "No space left on device"};
  return std::ranges::any_of(signs, [&](const std::string& sign) { return contains(text, sign); });
}

InfraError need_is_missing(const matrix::Cell& need, bool in_actions) {
  return InfraError(
      "{} {} did not arrive, or not for this plan's fingerprint; {}{}",
      need.job->is_cache() ? "the cache" : "the outputs of", need.id,
      in_actions ? "re-run all jobs" : "leave out --only, or in Actions re-run all jobs",
      need.job->is_cache() && in_actions
          ? ". If it is in GitHub's cache, see that every runner has zstd, and delete it there"
          : "");
}

/// For files that are simply where their cell left them.
Delivery left_in_place(inputs::Site site) {
  Delivery delivery{.placement = std::make_unique<inputs::Placement>(std::move(site))};
  delivery.placement->clear({});
  delivery.placement->claim();
  return delivery;
}

}  // namespace

Deadline deadline_of(const CellSetup& setup, const Executor& executor) {
  return {executor.time_left(),
          "the job timed out after " + format_duration(setup.job.timeout.value_or(Duration()))};
}

std::optional<inputs::Cache> cache_of(const matrix::Cell& cell, const plan::PlannedCell& planned,
                                      const Settings& settings) {
  if (planned.kind != plan::Kind::cache || !planned.fingerprint) {
    return std::nullopt;
  }
  return inputs::Cache(settings.services, settings.workspace, *cell.job,
                       plan::cache_key(planned.job, *planned.fingerprint));
}

void InputFetcher::note(const std::string& name, const std::string& what, const Stopwatch& clock) {
  const double seconds = clock.elapsed().count();
  m_result.supplies.push_back({.name = name,
                               .status = Status::passed,
                               .reason = what,
                               .seconds = seconds,
                               .started = seconds_since_1970() - seconds});
  m_with.observer.progress(
      m_setup.ref, fmt::format("{}: {}, in {}", name, what, format_duration(Duration(seconds))));
}

std::optional<Delivery> InputFetcher::take_cache(std::size_t index, bool ran_here) {
  const Run& run = m_setup.run;
  const auto cache = cache_of(run.matrix.cells[index], run.plan.cells[index], run.settings);
  const bool is_whole = cache && !(ran_here && run.selection_of(index).is_partial());
  const Stopwatch clock;
  if (auto restored = is_whole ? cache->restore() : std::nullopt) {
    note("cache " + run.plan.cells[index].job, "from " + restored->origin(), clock);
    auto placement = std::make_unique<inputs::Placement>(cache->site());
    placement->resume();
    return Delivery{std::move(restored), std::move(placement)};
  }
  if (ran_here && (!is_whole || cache->is_in_place())) {
    return left_in_place(
        inputs::site_of_cache(run.settings.workspace, *run.matrix.cells[index].job));
  }
  return std::nullopt;
}

std::optional<results::ResultFolder> InputFetcher::find_outputs(std::size_t index,
                                                                bool ran_here) const {
  const Run& run = m_setup.run;
  const plan::PlannedCell& planned = run.plan.cells[index];
  const auto delivered = run.schedule.delivered.find(index);
  fs::path folder = m_setup.work / "reused";
  if (ran_here) {
    folder = result_folder(run.settings, run.matrix.cells[index]);
  } else if (delivered != run.schedule.delivered.end() && !delivered->second.empty()) {
    folder = delivered->second;
  } else if (!m_with.earlier_passes.fetch_outputs(run.cell(index), folder)) {
    return std::nullopt;
  }
  return fs::exists(folder / matrix::k_outputs_file) ? pass_in(folder, planned) : std::nullopt;
}

std::optional<Delivery> InputFetcher::take_outputs(std::size_t index, bool ran_here) {
  const inputs::Site site =
      site_of_outputs(m_setup.settings, m_setup.run.matrix.cells[index], m_shared.tracked_files());
  if (ran_here &&
      m_setup.run.selection_of(index).is_partial()) {  // With `--stage`, a cell packs nothing.
    return left_in_place(site);
  }
  const auto maker = find_outputs(index, ran_here);
  if (!maker) {
    return std::nullopt;
  }
  auto placement = std::make_unique<inputs::Placement>(site, placements());
  // What passed on a desk can run on this one. CI's pass may have needed another machine.
  const auto& cached_pass = m_setup.run.plan.cells[index].cached_pass;
  const bool can_be_remade = !ran_here && cached_pass && cached_pass->run == 0 &&
                             !m_setup.settings.only && !m_setup.settings.in_actions;
  const bool is_delivered = deliver_outputs(m_setup, *maker, site, *placement, can_be_remade);
  remove_tree(m_setup.work / "reused");
  if (!is_delivered) {
    return std::nullopt;
  }
  return Delivery{{}, std::move(placement), maker->result.outputs_digest};
}

std::optional<Delivery> InputFetcher::take(std::size_t index, bool ran_here) {
  const Deadline limit = deadline_of(m_setup, m_executor);
  return m_setup.run.matrix.cells[index].job->is_cache() ? take_cache(index, ran_here)
                                                         : take_outputs(index, ran_here);
}

Delivery InputFetcher::take_or_make(std::size_t index, const RunNeed& run_need) {
  const Run& run = m_setup.run;
  if (auto delivery = take(index, has(run.schedule.cells, index))) {
    return std::move(*delivery);
  }
  // In CI, that could be hours of building on a runner that was planned for a test.
  if (run.settings.only || run.settings.in_actions) {
    throw need_is_missing(run.matrix.cells[index], run.settings.in_actions);
  }
  const Deadline no_limit(std::nullopt, "");  // The need has its own timeout.
  const Stopwatch building;
  const bool has_passed = run_need(index);
  m_executor.discount(building.elapsed());
  if (auto delivery = has_passed ? take(index, true) : std::nullopt) {
    return std::move(*delivery);
  }
  throw UserError("it needs {}, which did not pass", run.matrix.cells[index].id);
}

void InputFetcher::take_needs(const RunNeed& run_need) {
  const Run& run = m_setup.run;
  std::vector<std::size_t> needs = m_setup.cell.needs();
  // A cache replaces its path whole, so outputs that lie in it must come later. So must the outputs
  // of a job that adds to those of its own need.
  std::ranges::sort(needs, {}, [&](std::size_t need) {
    return std::pair(!run.matrix.cells[need].job->is_cache(), need);
  });
  for (const std::size_t index : needs) {
    const matrix::Cell& need = run.matrix.cells[index];
    if (need.products().empty() || !has_work(run.matrix, need, run.plan.eval_context())) {
      continue;
    }
    const Deadline limit = deadline_of(m_setup, m_executor);
    m_uses.push_back(m_shared.share(need.id, [&] { return take_or_make(index, run_need); }));
    if (!need.job->is_cache()) {
      m_result.needs[need.id] = m_uses.back()->outputs_digest;
    }
  }
  const Deadline limit = deadline_of(m_setup, m_executor);
  for (const matrix::Asset& asset : run.matrix.assets_of(m_setup.cell)) {
    m_uses.push_back(m_shared.share(asset.path(), [&] {
      return Delivery{inputs::fetch_asset(run.settings.services, asset, run.settings.workspace)};
    }));
  }
}

std::vector<const inputs::Placement*> InputFetcher::placements() const {
  std::vector<const inputs::Placement*> placements;
  for (const SharedState::Use& use : m_uses) {
    if (use->placement) {
      placements.push_back(use->placement.get());
    }
  }
  return placements;
}

void InputFetcher::install(const inputs::Installation& step) {
  const std::string stem = "supply-" + file_stem(m_result.supplies.size() + 1, step.name);
  const StageResult& stage = m_result.supplies.emplace_back(observe_stage(
      step.name, m_setup, m_with.observer, [&] { return m_executor.run(step.command, stem); }));
  if (stage.status == Status::cancelled) {
    throw Interrupted("the run was cancelled");
  }
  if (stage.status != Status::passed &&
      (step.blames_machine || is_machines_doing(m_setup.folder / stage.log))) {
    throw InfraError("{}: {}", step.name, stage.reason);
  }
  if (stage.status != Status::passed) {
    throw UserError("{}: {}", step.name, stage.reason);
  }
}

void InputFetcher::install_wheels() {
  if (!m_setup.cell.has_wheels()) {
    return;
  }
  const Deadline limit = deadline_of(m_setup, m_executor);
  const Stopwatch clock;
  inputs::Environment environment =
      inputs::provide_environment(m_setup.settings.services, m_setup.environment_order(),
                                  std::bind_front(&InputFetcher::install, this));
  if (environment.is_warm) {
    note("virtual environment", "from " + environment.restored->origin(), clock);
  }
  for (const auto& [name, version, digest] : environment.packages) {
    m_result.packages.push_back({name, version, digest});
  }
  m_environment.emplace(std::move(environment));
}

}  // namespace ci_driver::run
