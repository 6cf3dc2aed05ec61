#include "ci_driver/app/recorded_passes.hpp"

#include <algorithm>
#include <utility>

#include "ci_driver/app/reuse_judge.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/cutoff/shares.hpp"
#include "ci_driver/results/load_pass.hpp"

namespace ci_driver::app {

RecordedPasses::RecordedPasses(const Project& project, const run::Run& run,
                               KeyedJobs::SnapshotSource snapshot, bool is_plan_saved)
    : m_run(run),
      m_passes(project.past.passes),
      m_is_plan_saved(is_plan_saved),
      m_cutoff(
          project, run.plan, std::bind_front(&RecordedPasses::find_pass, this), std::move(snapshot),
          run.settings.selection.is_empty() ? std::bind_front(&RecordedPasses::devices_here, this)
                                            : EarlyCutoff::DeviceSource()) {}

std::optional<results::ResultFolder> RecordedPasses::find_pass(std::size_t need) const {
  const plan::PlannedCell& planned = m_run.plan.cells[need];
  const auto delivered = m_run.schedule.delivered.find(need);
  fs::path folder = delivered == m_run.schedule.delivered.end() ? "" : delivered->second;
  if (has(m_run.schedule.cells, need)) {
    folder = result_folder(m_run.settings, m_run.matrix.cells[need]);
  }
  return folder.empty() ? std::nullopt
                        : results::load_pass(folder, planned.id, planned.fingerprint);
}

bool RecordedPasses::reuses_tests(const run::CellRef& cell) const {
  const run::Settings& settings = m_run.settings;
  return cell.planned.may_cut_off && !settings.selection.is_partial() && !settings.no_gpu_check &&
         (settings.selection.is_empty() || m_is_plan_saved);
}

/// Whether all the job's shards are in this run, so that what is left can be divided here.
bool RecordedPasses::decides_for_job(const run::CellRef& cell) const {
  const auto is_here = [&](std::size_t shard) { return has(m_run.schedule.cells, shard); };
  return m_run.settings.selection.is_empty() && reuses_tests(cell) &&
         (!cell.definition.reuses_tests ||
          std::ranges::all_of(cutoff::shards_of(m_run.matrix, cell.index), is_here));
}

bool RecordedPasses::measures_misses(const run::CellRef& cell) const {
  const matrix::Job& job = *cell.definition.job;
  return m_run.plan.tier != Tier::presubmit && !job.reuses_on(m_run.plan.tier) &&
         job.reuses_on(Tier::presubmit) && !m_run.settings.selection.is_partial() &&
         !m_run.settings.no_gpu_check;
}

/// The kinds of GPU that the cell would get on this machine.
std::string RecordedPasses::devices_here(std::size_t cell) const {
  const matrix::Cell& definition = m_run.matrix.cells[cell];
  std::vector<results::Device> devices;
  if (definition.uses_gpu()) {
    const gpu::GpuRequest request = run::gpu_request_of(definition.platform());
    for (const gpu::Device& device :
         request.candidates(gpu::probe(m_run.settings.gpu_allocator.host))) {
      devices.push_back(
          {device.id, device.target, device.name, device.uuid, device.pci, device.driver});
    }
  }
  return cutoff::describe_devices(devices);
}

std::optional<results::Result> RecordedPasses::take_pass(const run::CellRef& cell,
                                                         const fs::path& folder) {
  if (!decides_for_job(cell) || !m_cutoff.needs().key_of(cell.index)) {
    return std::nullopt;
  }
  return m_cutoff.cut_off(cell.index, folder, true);
}

bool RecordedPasses::fetch_outputs(const run::CellRef& need, const fs::path& folder) const {
  const plan::PlannedCell& planned = need.planned;
  return planned.cached_pass && planned.fingerprint &&
         m_passes.fetch_outputs({planned.id, *planned.fingerprint}, *planned.cached_pass, folder);
}

/// What the cell made when it last passed with these inputs. `key` is its second, or else its
/// first.
std::optional<results::Manifest> RecordedPasses::earlier_outputs(const run::CellRef& cell,
                                                                 const std::string& key) const {
  const history::PassKey asked{cell.planned.id, key};
  const auto answers = m_passes.find({{asked}}, m_run.matrix.reuse_for, seconds_since_1970());
  const CachedPass* pass = std::get_if<CachedPass>(&answers.front());
  const TemporaryFolder scratch;
  const auto fetched = pass ? m_passes.fetch_result(asked, *pass, scratch / "pass") : std::nullopt;
  return fetched ? results::load_manifest(*fetched) : std::nullopt;
}

run::Hindsight RecordedPasses::look_back(const run::CellRef& cell) {
  if (!cell.planned.is_recordable || m_run.choice_of(cell.index) ||
      may_be_on_wrong_machine(m_run.settings, cell.definition)) {
    return {};
  }
  run::Hindsight hindsight{m_cutoff.needs().key_of(cell.index).value_or(""),
                           m_cutoff.needs().digests_for(cell.index)};
  if (cell.planned.gives_outputs) {
    hindsight.earlier_outputs = earlier_outputs(
        cell, hindsight.key.empty() ? cell.planned.fingerprint.value_or("") : hindsight.key);
  }
  hindsight.would_be_cut_off =
      !hindsight.key.empty() && measures_misses(cell) && m_cutoff.cuts_off_job(cell.index);
  return hindsight;
}

/// In Actions, the second planning step has handed a shard its deal among the needs' outputs.
std::optional<cutoff::ShardDeal> RecordedPasses::deal_of(const run::CellRef& cell) {
  if (decides_for_job(cell)) {
    return m_cutoff.deal_of(cell.index);
  }
  const auto key = m_cutoff.needs().key_of(cell.index);
  if (!key || !m_is_plan_saved || cell.definition.shards() == 1) {
    return std::nullopt;
  }
  const std::string name = fmt::format("**/{}/{}", slug(cell.planned.id), cutoff::k_deal_file);
  const std::vector<fs::path> files = expand_path(m_run.settings.results, name);
  if (files.empty()) {
    return std::nullopt;
  }
  return cutoff::deal_from_json(read_input(files.back(), "the deal", 256 * k_mebibyte), *key);
}

const cutoff::StageShare* RecordedPasses::share_of(const run::CellRef& cell, std::size_t step,
                                                   const results::Result& so_far) {
  if (!cell.definition.reuses_tests || !cell.planned.is_recordable || m_run.choice_of(cell.index) ||
      so_far.needs != m_cutoff.needs().digests_for(cell.index)) {
    return nullptr;
  }
  const std::optional<cutoff::ShardDeal> dealt = deal_of(cell);
  KeyedJobs& jobs = m_cutoff.keyed_jobs();
  const results::TestLedger& ledger = jobs.ledger_of(cell.index);
  const std::size_t shards = cell.definition.shards();
  auto share =
      jobs.with_job(cell.index, [&](cutoff::KeyedJob* job) -> std::optional<cutoff::StageShare> {
        cutoff::KeyedJob::Stage* stage = job ? job->stage_at(step) : nullptr;
        if (!stage) {
          return std::nullopt;
        }
        const results::TestLedger nothing;
        cutoff::Occasion here = jobs.occasion();
        here.devices = cutoff::describe_devices(so_far.devices);
        cutoff::StageShare made = share_of_stage(
            *stage, choose_tests(*stage, shards, reuses_tests(cell) ? ledger : nothing, here),
            dealt ? *dealt : deal_all(*job, cell.definition.shard, shards), ledger);
        if (reuses_tests(cell) && cell.definition.uses_gpu()) {
          const std::size_t anywhere =
              choose_tests(*stage, shards, ledger, jobs.occasion()).reusable.size();
          if (anywhere > made.reusable.size()) {
            log::info("{} of {} passed on another GPU or driver than {}, and will run again",
                      count_of(anywhere - made.reusable.size(), "test"), cell.planned.id,
                      printable(*here.devices));
          }
        }
        if (measures_misses(cell)) {
          for (const auto& [name, pass] :
               choose_tests(*stage, shards, ledger, jobs.occasion()).reusable) {
            made.would_reuse.insert(name);
          }
        }
        return made;
      });
  const std::scoped_lock lock(m_mutex);
  return share ? &(m_shares[cell.index][step] = std::move(*share)) : nullptr;
}

RecordedPasses::Shares RecordedPasses::take_shares(const run::CellRef& cell) {
  const std::scoped_lock lock(m_mutex);
  return std::exchange(m_shares[cell.index], {});
}

}  // namespace ci_driver::app
