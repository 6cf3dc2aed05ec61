#include "provisions.hpp"

#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/supply/asset.hpp"
#include "ci_driver/supply/cache.hpp"
#include "ci_driver/supply/wheels.hpp"
#include "stage_runner.hpp"

namespace ci_driver::run {
namespace {

using results::Stage;
using results::Status;

/// Whether pip failed for want of a network or a disk, and not for what it was asked to install.
bool is_machines_doing(const fs::path& log) {
  const std::string text = try_read_file(log, 16 * k_mebibyte).value_or("");
  const Strings signs{"NewConnectionError", "ReadTimeoutError", "ConnectTimeoutError",
                      "ProxyError",         "SSLError",         "No space left on device"};
  return std::ranges::any_of(signs, [&](const std::string& sign) { return contains(text, sign); });
}

}  // namespace

bool is_in_place(const matrix::Cell& cell, const plan::PlannedCell& planned,
                 const fs::path& workspace) {
  return cell.job->cache && planned.fingerprint &&
         supply::key_in_place(workspace, *cell.job) ==
             plan::cache_key(planned.job, *planned.fingerprint);
}

void Provisions::take_need(std::size_t index, Deliveries& deliveries) {
  const Run& run = m_setup.run;
  const matrix::Cell& need = run.matrix.cells[index];
  const auto delivered = run.schedule.delivered.find(index);
  const bool ran_here = has(run.schedule.cells, index);
  if (need.products().empty() || !has_work(run.matrix, need, run.plan.situation())) {
    return;
  }
  if (!ran_here && delivered == run.schedule.delivered.end()) {
    throw Fault("{} {} did not arrive, or not for this plan's fingerprint; {}",
                need.job->cache ? "the cache" : "the outputs of", need.id,
                m_setup.settings.in_actions ? "re-run all jobs"
                                            : "leave out --only, or in Actions re-run all jobs");
  }
  // With `--stage`, a chosen need packs nothing, and its files are simply where it left them.
  const bool is_packed =
      !need.job->cache && (m_setup.settings.stages.empty() || !has(run.schedule.chosen, index));
  if (is_packed) {
    m_uses.push_back(deliveries.unpack(
        (ran_here ? result_folder(m_setup.settings, need) : delivered->second) / k_outputs_file,
        m_setup.settings.workspace));
  }
}

void Provisions::take_needs(Deliveries& deliveries) {
  std::ranges::for_each(m_setup.cell.needs,
                        [&](std::size_t index) { take_need(index, deliveries); });
  for (const std::string& name : m_setup.cell.assets) {
    supply::fetch_asset(*find_named(m_setup.run.matrix.assets, name), m_setup.settings.workspace,
                        m_setup.settings.asset_copies);
  }
}

void Provisions::run_supply(results::Result& result, const std::string& name,
                            const Strings& command, bool blames_machine) {
  const std::string stem = "supply-" + file_stem(result.supplies.size() + 1, name);
  const Stage& stage = result.supplies.emplace_back(
      m_narrator.under_heading(name, [&] { return m_executor.run(command, stem); }));
  if (stage.status == Status::cancelled) {
    throw Cancelled();
  }
  if (stage.status != Status::passed &&
      (blames_machine || is_machines_doing(m_setup.folder / stage.log))) {
    throw Fault("{}: {}", name, stage.reason);
  }
  if (stage.status != Status::passed) {
    throw Mistake("{}: {}", name, stage.reason);
  }
}

void Provisions::install_wheels(results::Result& result) {
  const matrix::Matrix& matrix = m_setup.run.matrix;
  if (!m_setup.cell.wheels.empty()) {
    run_supply(result, "virtual environment",
               supply::create_environment(matrix, m_setup.cell, m_setup.venv), true);
  }
  for (const std::string& name : m_setup.cell.wheels) {
    run_supply(result, "wheels " + name,
               supply::install_wheels(matrix, m_setup.cell, *find_named(matrix.wheels, name),
                                      m_setup.settings.workspace, m_setup.venv),
               false);
  }
}

void Provisions::keep_products(const Outputs& outputs) {
  const fs::path& workspace = m_setup.settings.workspace;
  if (m_setup.job.cache && !fs::exists(workspace / m_setup.job.cache->path.value)) {
    throw Mistake("its stages passed, but left nothing at {}", m_setup.job.cache->path.value);
  }
  if (m_setup.job.cache) {
    supply::finish_build(
        workspace, m_setup.job,
        plan::cache_key(m_setup.job.name, m_setup.planned.fingerprint.value_or("unknown")));
  }
  for (const std::string& output : outputs.pack()) {
    m_narrator.say(
        Tone::notice,
        fmt::format("no stage wrote to its output {}: a clean checkout may not have it", output));
  }
}

}  // namespace ci_driver::run
