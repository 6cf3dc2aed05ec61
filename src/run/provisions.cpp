#include "provisions.hpp"

#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/store/archive.hpp"
#include "ci_driver/supply/asset.hpp"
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

template <typename T>
Deliveries::Use held(T thing) {
  return std::make_shared<T>(std::move(thing));
}

/// Whether `folder` has the result of the planned fingerprint, and its outputs.
bool has_outputs_of(const fs::path& folder, const plan::PlannedCell& planned) {
  Strings damaged;
  const auto found = results::load_results(folder, damaged);
  return found.size() == 1 && found.front().result.fingerprint == planned.fingerprint &&
         fs::exists(folder / matrix::k_outputs_file);
}

}  // namespace

std::optional<supply::Cache> cache_of(const matrix::Cell& cell, const plan::PlannedCell& planned,
                                      const Settings& settings) {
  if (planned.kind != plan::Kind::cache || !planned.fingerprint) {
    return std::nullopt;
  }
  return supply::Cache(settings.services, settings.workspace, *cell.job,
                       plan::cache_key(planned.job, *planned.fingerprint));
}

void Provisions::note(const std::string& name, const std::string& what, const Stopwatch& clock) {
  const double seconds = clock.elapsed().count();
  m_result.supplies.push_back({.name = name,
                               .status = Status::passed,
                               .reason = what,
                               .seconds = seconds,
                               .started = seconds_since_1970() - seconds});
  m_narrator.say(Tone::faint,
                 fmt::format("{}: {}, in {}", name, what, format_duration(Duration(seconds))));
}

bool Provisions::take_cache(std::size_t index, bool ran_here, Deliveries& deliveries) {
  const auto cache =
      cache_of(m_setup.run.matrix.cells[index], m_setup.run.plan.cells[index], m_setup.settings);
  if (!cache || (ran_here && m_setup.run.is_narrowed(index))) {
    return ran_here;
  }
  m_uses.push_back(deliveries.share(cache->path(), [&]() -> Deliveries::Use {
    const Stopwatch clock;
    auto loan = cache->restore();
    if (loan) {
      note("cache " + m_setup.run.plan.cells[index].job, "from " + loan->origin(), clock);
    }
    return loan ? held(std::move(*loan)) : nullptr;
  }));
  return m_uses.back() || (ran_here && cache->is_in_place());
}

bool Provisions::take_outputs(std::size_t index, bool ran_here, Deliveries& deliveries) {
  const Run& run = m_setup.run;
  const plan::PlannedCell& planned = run.plan.cells[index];
  // With `--stage`, a chosen need packs nothing, and its files are simply where it left them.
  if (ran_here && run.is_narrowed(index)) {
    return true;
  }
  const fs::path own = result_folder(run.settings, run.matrix.cells[index]);
  m_uses.push_back(deliveries.share(own, [&]() -> Deliveries::Use {
    const auto delivered = run.schedule.delivered.find(index);
    const fs::path fetched = m_setup.work / "reused";
    fs::path folder = own;
    if (!ran_here && delivered != run.schedule.delivered.end() && !delivered->second.empty()) {
      folder = delivered->second;
    } else if (!ran_here) {
      const auto& precedent = planned.precedent;
      if (!precedent ||
          !run.settings.services.records.fetch(
              store::outputs_record(planned.fingerprint.value_or("")), precedent->outputs_artifact,
              fetched) ||
          !has_outputs_of(fetched, planned)) {
        return nullptr;
      }
      folder = fetched;
    }
    store::unpack(folder / matrix::k_outputs_file, run.settings.workspace);
    remove_tree(fetched);
    return held(true);
  }));
  return m_uses.back() != nullptr;
}

void Provisions::take_needs(Deliveries& deliveries, const RunNeed& run_need) {
  const Run& run = m_setup.run;
  const Settings& settings = run.settings;
  for (const std::size_t index : m_setup.cell.needs) {
    const matrix::Cell& need = run.matrix.cells[index];
    const auto take = [&](bool ran_here) {
      return need.job->cache ? take_cache(index, ran_here, deliveries)
                             : take_outputs(index, ran_here, deliveries);
    };
    if (need.products().empty() || !has_work(run.matrix, need, run.plan.situation()) ||
        take(has(run.schedule.cells, index))) {
      continue;
    }
    // In CI, that could be hours of building on a runner that was planned for a test.
    if (settings.only || settings.in_actions) {
      throw Fault(
          "{} {} did not arrive, or not for this plan's fingerprint; {}{}",
          need.job->cache ? "the cache" : "the outputs of", need.id,
          settings.in_actions ? "re-run all jobs"
                              : "leave out --only, or in Actions re-run all jobs",
          need.job->cache && settings.in_actions
              ? ". If it is in GitHub's cache, see that every runner has zstd, and delete it there"
              : "");
    }
    const Stopwatch building;
    if (!run_need(index) || !take(true)) {
      throw Mistake("it needs {}, which did not pass", need.id);
    }
    m_executor.discount(building.elapsed());
  }
  for (const std::string& name : m_setup.cell.assets) {
    const matrix::Asset& asset = *find_named(run.matrix.assets, name);
    m_uses.push_back(deliveries.share(asset.path(), [&] {
      return held(supply::fetch_asset(settings.services, asset, settings.workspace));
    }));
  }
}

void Provisions::install(const supply::Installation& step) {
  const std::string stem = "supply-" + file_stem(m_result.supplies.size() + 1, step.name);
  const Stage& stage = m_result.supplies.emplace_back(
      m_narrator.under_heading(step.name, [&] { return m_executor.run(step.command, stem); }));
  if (stage.status == Status::cancelled) {
    throw Cancelled();
  }
  if (stage.status != Status::passed &&
      (step.blames_machine || is_machines_doing(m_setup.folder / stage.log))) {
    throw Fault("{}: {}", step.name, stage.reason);
  }
  if (stage.status != Status::passed) {
    throw Mistake("{}: {}", step.name, stage.reason);
  }
}

void Provisions::install_wheels() {
  if (m_setup.cell.wheels.empty()) {
    return;
  }
  const Stopwatch clock;
  supply::Environment environment =
      supply::provide_environment(m_setup.settings.services, m_setup.environment_order(),
                                  std::bind_front(&Provisions::install, this));
  if (environment.is_warm) {
    note("virtual environment", "from " + environment.loan->origin(), clock);
  }
  for (const auto& [name, version, digest] : environment.packages) {
    m_result.packages.push_back({name, version, digest});
  }
  m_uses.push_back(held(std::move(environment)));
}

}  // namespace ci_driver::run
