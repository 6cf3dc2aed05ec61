#include "cell_inputs.hpp"

#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/results/load_pass.hpp"
#include "need_endings.hpp"

namespace ci_driver::run {
namespace {

using inputs::Delivery;

InfraError need_is_missing(const matrix::Cell& need, const RunContext& context) {
  const bool is_cache = need.job->is_cache();
  std::string advice = "leave out --only, or in Actions re-run all jobs";
  if (context.is_workflow_step) {
    advice = "re-run all jobs";
    if (is_cache) {
      advice += ". If it is in GitHub's cache, see that every runner has zstd, and delete it there";
    }
  }
  return InfraError("{} {} did not arrive, or not for this plan's fingerprint; {}",
                    is_cache ? "the cache" : "the outputs of", need.id, advice);
}

bool may_build_needs(const Settings& settings) {
  return settings.context().may_build_needs && !settings.only;
}

/// The needs that leave files or values for the cell, in the order that they must be put in place.
/// A cache replaces its path whole, so outputs that lie in it come later. So do the outputs of a
/// job that adds to those of its own need.
std::vector<std::size_t> needs_with_products(const Run& run, const matrix::Cell& cell,
                                             const std::map<std::size_t, matrix::Ended>& endings) {
  std::vector<std::size_t> needs = cell.needs();
  std::erase_if(needs, [&](std::size_t index) {
    return !run.matrix.cells[index].delivers() ||
           endings.at(index).ending != matrix::Ending::success;
  });
  std::ranges::sort(needs, {}, [&](std::size_t need) {
    return std::pair(!run.matrix.cells[need].job->is_cache(), need);
  });
  return needs;
}

}  // namespace

CellInputs::CellInputs(const Run& run, const CellRef& cell, const CellPaths& paths,
                       const Collaborators& with, inputs::SharedInputs& shared, JobTimer& timer,
                       results::Result& result)
    : m_run(run),
      m_cell(cell),
      m_downloads(paths.work / "reused"),
      m_with(with),
      m_shared(shared),
      m_timer(timer),
      m_result(result),
      m_fetcher(run.settings.services, shared, paths.workspace, paths.work) {}

void CellInputs::fetch(const RunNeed& run_need, StringMap in_place) {
  m_fetcher.release();
  m_in_place = std::move(in_place);
  m_is_fresh = true;
  find_endings();
  for (const std::size_t index : needs_with_products(m_run, m_cell.definition, m_endings)) {
    const CellRef need = m_run.cell(index);
    const Deadline limit = m_timer.deadline();
    const Delivery& delivery =
        m_fetcher.hold(need.definition, [&] { return take_or_make(need, run_need); });
    if (need.definition.job->is_cache()) {
      note_opened_by(need.definition.id);
    } else {
      m_result.needs[need.definition.id] = delivery.outputs_digest;
      m_endings[index].outputs = delivery.values;
    }
    m_contents[need.definition.id] = content_of(need, delivery.outputs_digest);
  }
  for (const std::size_t index : m_cell.definition.needs()) {
    // After any other failure the gate is red, and the files may help to find its cause.
    const matrix::Ending ending = m_endings[index].ending;
    if (ending == matrix::Ending::skipped ||
        (ending == matrix::Ending::failure && m_run.plan.cells[index].allow_failure)) {
      m_fetcher.withdraw(m_run.matrix.cells[index]);
    }
  }
  const Deadline limit = m_timer.deadline();
  for (const matrix::Asset& asset : m_run.matrix.assets_of(m_cell.definition)) {
    if (!asset.revision) {
      m_fetcher.hold(asset);
    }
  }
}

void CellInputs::check_out(const CellPaths& paths) {
  const Deadline limit = m_timer.deadline();
  for (const matrix::Asset& asset : m_run.matrix.assets_of(m_cell.definition)) {
    if (asset.revision) {
      m_fetcher.hold({asset, paths.workspace, paths.checkouts / asset.name, m_run.settings.env,
                      m_timer.time_left()});
    }
  }
}

void CellInputs::find_endings() {
  m_result.failed_needs.clear();
  for (const std::size_t index : m_cell.definition.followed()) {
    const auto unpassed = unpassed_ending(m_run, m_cell.definition, index);
    m_endings[index] = unpassed.value_or(matrix::Ended{matrix::Ending::success});
    if (unpassed && has_work(m_run.matrix, m_run.matrix.cells[index], m_run.plan.eval_context())) {
      m_result.failed_needs.push_back(m_run.matrix.cells[index].id);
    }
  }
}

std::string CellInputs::content_of(const CellRef& need, const std::string& outputs_digest) const {
  const plan::PlannedCell& planned = need.planned;
  if (planned.kind != plan::Kind::cache) {
    return outputs_digest;
  }
  if (const auto extended = m_shared.extended_key(planned.id)) {
    return extended->key;
  }
  return planned.fingerprint ? plan::cache_key(planned.job, *planned.fingerprint) : "";
}

void CellInputs::note_opened_by(const std::string& cache) {
  if (const auto extended = m_shared.extended_key(cache)) {
    m_opened_by_caches[cache].add(extended->opened);
    for (const auto& [need, opened] : extended->by_needs) {
      m_opened_by_caches[need].add(opened);
    }
  }
}

Delivery CellInputs::take_or_make(const CellRef& need, const RunNeed& run_need) {
  if (auto delivery = take(need, has(m_run.schedule.cells, need.index))) {
    return std::move(*delivery);
  }
  if (!may_build_needs(m_run.settings)) {
    throw need_is_missing(need.definition, m_run.settings.context());
  }
  const Deadline no_limit(std::nullopt, "");  // The need has its own timeout.
  const Stopwatch building;
  const bool has_passed = run_need(need.index);
  m_timer.discount(building.elapsed());
  if (auto delivery = has_passed ? take(need, true) : std::nullopt) {
    return std::move(*delivery);
  }
  throw UserError("it needs {}, which did not pass", need.definition.id);
}

std::optional<Delivery> CellInputs::take(const CellRef& need, bool ran_here) {
  const Deadline limit = m_timer.deadline();
  // A need that ran only in part has stored and packed nothing.
  if (ran_here && m_run.choice_of(need.index)) {
    Delivery adopted = m_fetcher.adopt(need.definition);
    adopted.values = values_in_this_run(m_run, need.definition);
    return adopted;
  }
  if (auto kept = keep(need, ran_here)) {
    m_is_fresh = false;
    return kept;
  }
  return need.definition.job->is_cache() ? take_cache(need, ran_here)
                                         : take_outputs(need, ran_here);
}

std::optional<Delivery> CellInputs::keep(const CellRef& need, bool ran_here) {
  if (!m_in_place.contains(need.definition.id)) {
    return std::nullopt;
  }
  std::string digest;
  const auto delivered = m_run.schedule.delivered.find(need.index);
  if (delivered != m_run.schedule.delivered.end() && !delivered->second.empty()) {
    const auto pass = find_pass(need, ran_here);
    digest = pass ? pass->result.outputs_digest : "";
  } else if (!ran_here && need.planned.cached_pass) {
    digest = need.planned.cached_pass->outputs_digest;
  }
  const std::string content = content_of(need, digest);
  if (content != m_in_place.at(need.definition.id)) {
    return std::nullopt;
  }
  const bool gives_values = !need.definition.read_values.empty();
  const auto pass = gives_values ? find_pass(need, ran_here) : std::nullopt;
  remove_tree(m_downloads);
  auto kept = pass || !gives_values ? m_fetcher.keep(need.definition, content) : std::nullopt;
  if (kept && pass) {
    kept->values = pass->result.outputs;
  }
  return kept;
}

std::optional<Delivery> CellInputs::take_cache(const CellRef& need, bool ran_here) {
  auto cache = cache_of(need, m_run.plan, m_run.settings);
  if (auto extended = m_shared.extended_key(need.definition.id); cache && extended) {
    cache->extend(std::move(*extended));
  }
  const Stopwatch clock;
  if (auto delivery = cache ? inputs::InputFetcher::restore(*cache) : std::nullopt) {
    if (const auto& extended = cache->extended()) {
      m_shared.extend_key(need.definition.id, *extended);
    }
    note_restored(m_cell, "cache " + need.planned.job, *delivery->restored, clock.elapsed(),
                  m_result, m_with.observer);
    return delivery;
  }
  if (ran_here && (!cache || cache->is_in_place())) {
    return m_fetcher.adopt(need.definition);
  }
  return std::nullopt;
}

std::optional<Delivery> CellInputs::take_outputs(const CellRef& need, bool ran_here) {
  const auto pass = find_pass(need, ran_here);
  if (!pass) {
    return std::nullopt;
  }
  // A need that passed locally can run on this machine. CI's pass may have needed another.
  const bool passed_locally = need.planned.cached_pass && need.planned.cached_pass->run == 0;
  auto delivery = m_fetcher.unpack(
      need.definition,
      {.cell = pass->result.cell,
       .file = pass->folder / matrix::k_outputs_file,
       .digest = pass->result.outputs_digest,
       .can_be_remade = !ran_here && passed_locally && may_build_needs(m_run.settings)});
  remove_tree(m_downloads);
  if (delivery) {
    delivery->values = pass->result.outputs;
  }
  return delivery;
}

std::optional<results::ResultFolder> CellInputs::find_pass(const CellRef& need,
                                                           bool ran_here) const {
  const auto delivered = m_run.schedule.delivered.find(need.index);
  fs::path folder = m_downloads;
  if (ran_here) {
    folder = result_folder(m_run.settings, need.definition);
  } else if (delivered != m_run.schedule.delivered.end() && !delivered->second.empty()) {
    folder = delivered->second;
  } else if (!m_with.earlier_passes.fetch_outputs(need, folder)) {
    return std::nullopt;
  }
  if (!fs::exists(folder / matrix::k_outputs_file)) {
    return std::nullopt;
  }
  return results::load_pass(folder, need.planned.id, need.planned.fingerprint);
}

std::optional<inputs::Cache> cache_of(const CellRef& cell, const plan::Plan& plan,
                                      const Settings& settings) {
  const plan::PlannedCell& planned = cell.planned;
  if (planned.kind != plan::Kind::cache || !planned.fingerprint) {
    return std::nullopt;
  }
  return inputs::Cache(settings.services, settings.workspace, *cell.definition.job,
                       plan::cache_key(planned.job, *planned.fingerprint), plan.commit);
}

void note_restored(const CellRef& cell, const std::string& name,
                   const store::RestoredTree& restored, Duration took, results::Result& result,
                   RunObserver& observer) {
  const std::string reason = "from " + restored.origin();
  result.supplies.push_back({.name = name,
                             .status = results::Status::passed,
                             .reason = reason,
                             .seconds = took.count(),
                             .started = seconds_since_1970() - took.count()});
  observer.progress(cell, fmt::format("{}: {}, in {}", name, reason, format_duration(took)));
}

}  // namespace ci_driver::run
