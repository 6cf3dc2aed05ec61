#include "cell_runner.hpp"

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/plan/planner.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/store/archive.hpp"
#include "ci_driver/supply/asset.hpp"
#include "ci_driver/supply/cache.hpp"
#include "ci_driver/supply/wheels.hpp"
#include "stage_runner.hpp"

namespace ci_driver::run {
namespace {

using results::Result;
using results::Stage;
using results::Status;

/// A signal came while the cell was waiting.
struct Cancelled : std::exception {};

void worsen(Result& result, Status status, std::string reason) {
  if (status > result.status) {
    result.status = status;
    result.reason = std::move(reason);
  }
}

/// Whether pip failed for want of a network or a disk, and not for what it was asked to install.
bool is_machines_doing(const fs::path& log) {
  const std::string text = try_read_file(log, 16 * k_mebibyte).value_or("");
  const Strings signs{"NewConnectionError", "ReadTimeoutError", "ConnectTimeoutError",
                      "ProxyError",         "SSLError",         "No space left on device"};
  return std::ranges::any_of(signs, [&](const std::string& sign) { return contains(text, sign); });
}

class CellRunner {
public:
  CellRunner(const Run& run, std::size_t index, Console& console, Result& result)
      : m_setup(run, index),
        m_settings(run.settings),
        m_job(*m_setup.cell.job),
        m_console(console),
        m_result(result) {}

  void run() {
    const Fd lock = lock_work_folder();
    if (m_job.cache && m_setup.is_whole() && m_setup.planned.fingerprint &&
        supply::key_in_place(m_settings.workspace, m_job) == cache_key()) {
      m_result.reason = "a build with this key is already in place";
      return;
    }
    remove_tree(m_setup.work);
    fs::create_directories(m_setup.scratch);
    give_notices();
    check_machine();
    take_needs();
    // The GPU is leased last, so that it does not idle through downloads.
    install_wheels();
    const gpu::Lease lease = lease_gpus();
    if (m_job.cache && m_setup.is_whole()) {
      supply::begin_build(m_settings.workspace, m_job);
    }
    run_stages();
    if (m_result.status == Status::passed && m_setup.is_whole()) {
      keep_products();
    }
  }

private:
  [[nodiscard]] std::string cache_key() const {
    return plan::cache_key(m_job.name, m_setup.planned.fingerprint.value_or("unknown"));
  }

  void say(Tone tone, const std::string& text) { m_console.say(tone, m_executor.labelled(text)); }

  Fd lock_work_folder() {
    for (bool has_said = false;; has_said = true) {
      if (auto lock = try_lock(fs::path(m_setup.work) += ".lock")) {
        return std::move(*lock);
      }
      if (!has_said) {
        say(Tone::notice, "waiting for another run of this cell in this workspace");
      }
      if (!process::sleep_for(std::chrono::milliseconds(100))) {
        throw Cancelled();
      }
    }
  }

  void give_notices() {
    const std::size_t steps =
        m_job.platform->setup.size() + m_job.setup.size() + m_job.after.size();
    if (steps > 0 && !m_settings.in_actions) {
      say(Tone::notice, fmt::format("skipping {} of 'setup' and 'after', which only Actions runs",
                                    count_of(steps, "step")));
    }
    if (!m_job.platform->container.is_null() && !m_settings.in_actions) {
      say(Tone::notice, "running on this machine, not in the platform's container");
    }
    for (const matrix::Word& secret : m_job.secrets) {
      if (value_or(m_settings.env, secret.value).empty()) {
        say(Tone::notice, fmt::format("the secret {} is not set", secret.value));
      }
    }
  }

  void check_machine() const {
    if (m_settings.no_gpu_check) {
      return;
    }
    const auto survey =
        m_setup.cell.uses_gpu() ? std::optional(gpu::probe(m_settings.lessor.host)) : std::nullopt;
    if (const auto why = why_unfit(*m_job.platform, m_settings.arch, survey ? &*survey : nullptr)) {
      throw Fault("this machine cannot stand for {}: {}", m_job.platform->name, *why);
    }
  }

  gpu::Lease lease_gpus() {
    if (!m_setup.cell.uses_gpu() || m_settings.no_gpu_check) {
      return {};
    }
    const Stopwatch waiting;
    auto lease = m_settings.lessor.acquire(
        demand_of(*m_job.platform), m_setup.cell.id,
        [&](const std::string& why) { say(Tone::notice, "waiting for a GPU: " + why); });
    if (!lease) {
      throw Cancelled();
    }
    m_executor.discount(waiting.elapsed());
    m_setup.devices = lease->devices;
    for (const gpu::Device& device : lease->devices) {
      m_result.devices.push_back(
          {device.id, device.target, device.name, device.uuid, device.pci, device.driver});
      say(Tone::faint, fmt::format("on {}: {} ({})", device.id, device.target, device.name));
    }
    return std::move(*lease);
  }

  void take_need(std::size_t index) const {
    const Run& run = m_setup.run;
    const matrix::Cell& need = run.matrix.cells[index];
    const auto delivered = run.schedule.delivered.find(index);
    const bool ran_here = has(run.schedule.cells, index);
    if (need.products().empty() || !plan::has_work(run.matrix, need, run.plan.situation())) {
      return;
    }
    if (!ran_here && delivered == run.schedule.delivered.end()) {
      throw Fault("{} {} did not arrive, though the plan counts on {}; re-run all jobs",
                  need.job->cache ? "the cache" : "the outputs of", need.id,
                  need.job->cache ? "it" : "them");
    }
    // With `--stage`, a chosen need packs nothing, and its files are simply where it left them.
    const bool is_packed =
        !need.job->cache && (m_settings.stages.empty() || !has(run.schedule.chosen, index));
    if (is_packed) {
      store::unpack(
          (ran_here ? result_folder(m_settings, need) : delivered->second) / k_outputs_file,
          m_settings.workspace);
    }
  }

  void take_needs() const {
    std::ranges::for_each(m_setup.cell.needs, [&](std::size_t index) { take_need(index); });
    for (const std::string& name : m_setup.cell.assets) {
      supply::fetch_asset(*find_named(m_setup.run.matrix.assets, name), m_settings.workspace,
                          m_settings.asset_copies);
    }
  }

  /// Runs `work` under a heading, in a log group where cells do not run side by side.
  Stage under_heading(const std::string& name, const auto& work) {
    const bool is_grouped = m_settings.in_actions && m_settings.jobs == 1;
    if (is_grouped) {
      m_console.command("group", name);
    } else {
      say(Tone::accent, "> " + name);
    }
    Stage stage = work();
    stage.name = name;
    stage.reason = m_setup.secrets.mask(stage.reason);
    if (is_grouped) {
      m_console.command("endgroup");
    }
    results::TestCounts counts;
    counts.add(stage.cases);
    const std::string detail = stage.reason.empty() ? counts.describe() : stage.reason;
    say(stage.status == Status::passed ? Tone::good : Tone::bad,
        fmt::format("  {} {} in {}{}{}", name, results::k_statuses(stage.status),
                    format_duration(Duration(stage.seconds)), detail.empty() ? "" : ": ", detail));
    return stage;
  }

  /// Throws unless the command passes. With `blames_machine`, its failure cannot be the change's.
  void run_supply(const std::string& name, const Strings& command, bool blames_machine) {
    const std::string stem = "supply-" + file_stem(m_result.supplies.size() + 1, name);
    const Stage& stage = m_result.supplies.emplace_back(
        under_heading(name, [&] { return m_executor.run(command, stem); }));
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

  void install_wheels() {
    const matrix::Matrix& matrix = m_setup.run.matrix;
    if (!m_setup.cell.wheels.empty()) {
      run_supply("virtual environment",
                 supply::create_environment(matrix, m_setup.cell, m_setup.venv), true);
    }
    for (const std::string& name : m_setup.cell.wheels) {
      run_supply("wheels " + name,
                 supply::install_wheels(matrix, m_setup.cell, *find_named(matrix.wheels, name),
                                        m_settings.workspace, m_setup.venv),
                 false);
    }
  }

  [[nodiscard]] std::optional<std::string> why_skipped(const matrix::Step& step,
                                                       const Strings& names) const {
    const expr::Context& context = m_setup.context;
    if (m_setup.leaves_out(names)) {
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

  void annotate(const Stage& stage) {
    constexpr std::size_t most = 10;  // GitHub's limit for a step.
    const char* level = stage.allow_failure || m_job.allow_failure ? "warning" : "error";
    std::size_t written = 0;
    for (const results::TestCase& test : stage.cases) {
      if (test.outcome == results::Outcome::failed && written++ < most) {
        StringMap properties{
            {"title", fmt::format("{} failed on {}", test.name, m_job.platform->name)}};
        if (!test.file.empty()) {
          properties.insert(
              {{"file", test.file}, {"line", std::to_string(std::max<std::size_t>(test.line, 1))}});
        }
        m_console.command(level, test.message.empty() ? test.name : test.message, properties);
      }
    }
    if (written == 0) {
      m_console.command(level, stage.reason,
                        {{"title", fmt::format("{}: {}", m_setup.cell.id, stage.name)}});
    }
  }

  void run_stages() {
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
      Stage stage =
          under_heading(name, [&] { return run_step(step, stem, m_setup, m_executor, m_result); });
      stage.allow_failure = step.limits().allow_failure.value_or(false);
      if (stage.status != Status::passed) {
        annotate(stage);
      }
      if (stage.status > (stage.allow_failure ? Status::failed : Status::passed)) {
        m_setup.context.failed = true;
        worsen(m_result, stage.status, fmt::format("stage '{}': {}", name, stage.reason));
      }
      m_result.tests.add(stage.cases);
      m_result.stages.push_back(std::move(stage));
    }
    if (std::ranges::all_of(m_result.stages,
                            [](const Stage& stage) { return stage.status == Status::skipped; })) {
      worsen(m_result, Status::failed, "no stage ran");
    }
  }

  void keep_products() const {
    const fs::path& workspace = m_settings.workspace;
    if (m_job.cache && !fs::exists(workspace / m_job.cache->path.value)) {
      throw Mistake("its stages passed, but left nothing at {}", m_job.cache->path.value);
    }
    if (m_job.cache) {
      supply::finish_build(workspace, m_job, cache_key());
    }
    Strings paths;
    for (const std::string& output : m_setup.cell.outputs) {
      const auto found = expand_path(workspace, output);
      if (found.empty()) {
        throw Mistake("its stages passed, but its output {} is missing", output);
      }
      for (const fs::path& path : found) {
        paths.push_back(path.lexically_relative(workspace));
      }
    }
    if (!paths.empty()) {
      store::pack(workspace, paths, m_setup.folder / k_outputs_file);
    }
  }

  CellSetup m_setup;
  const Settings& m_settings;
  const matrix::Job& m_job;
  Console& m_console;
  Result& m_result;
  Executor m_executor{m_setup, m_console};
};

std::optional<std::string> why_partial(const Run& run, std::size_t index) {
  if (run.settings.no_gpu_check && !run.matrix.cells[index].job->cache) {
    return "it ran with --no-gpu-check";
  }
  if (!run.settings.stages.empty() && has(run.schedule.chosen, index)) {
    return "it ran with --stage";
  }
  return std::nullopt;
}

std::string reproduce_command(const Run& run, const matrix::Cell& cell) {
  const std::array events{"", " --event-name push", " --event-name schedule"};
  return fmt::format("{} run {}{}", run.settings.command, shell_quote(cell.id),
                     events.at(static_cast<std::size_t>(run.plan.tier)));
}

}  // namespace

results::Stored run_cell(const Run& run, std::size_t index, Console& console) {
  const matrix::Cell& cell = run.matrix.cells[index];
  Result result;
  result.cell = cell.id;
  result.fingerprint = run.plan.cells[index].fingerprint;
  result.partial = why_partial(run, index);
  result.attempt = run.settings.attempt;
  result.started = Duration(std::chrono::system_clock::now().time_since_epoch()).count();
  result.host = run.settings.host;
  result.reproduce = reproduce_command(run, cell);

  console.say(Tone::strong, "== " + cell.id);
  const Stopwatch clock;
  const auto end_early = [&](Status status, const char* reason) {
    worsen(result, status, reason);
    console.command("error", reason, {{"title", cell.id}});
  };
  try {
    CellRunner(run, index, console, result).run();
  } catch (const Cancelled&) {
    worsen(result, Status::cancelled, "the run was cancelled");
  } catch (const Mistake& mistake) {
    end_early(Status::failed, mistake.what());
  } catch (const std::exception& fault) {
    end_early(Status::fault, fault.what());
  }
  if (process::caught_signal() != 0 && result.status != Status::passed) {
    worsen(result, Status::cancelled, "the run was cancelled");
  }
  result.seconds = clock.elapsed().count();
  const fs::path folder = result_folder(run.settings, cell);
  write_file(folder / results::k_result_file, to_json(result));
  return {std::move(result), folder};
}

}  // namespace ci_driver::run
