#include "launcher.hpp"

#include "ci_driver/process/signals.hpp"

namespace ci_driver::run {

using results::StageResult;
using results::Status;

Launcher::Launched Launcher::launch(process::Command command, const std::string& name,
                                    const std::string& label, const std::string& script) {
  const std::optional<Duration> left = m_timer.time_left();
  const bool job_ends_first = left && *left < command.timeout.value_or(Duration::max());
  if (job_ends_first) {
    command.timeout = left;
  }

  StageResult stage{.name = name, .status = Status::passed, .attempts = 1, .log = name + ".log"};
  const process::Outcome outcome = m_watch.during(command, script, [&] {
    const Stopwatch clock;
    process::Outcome ended = run_logged(command, {m_cell, name, label}, m_paths.result / stage.log);
    stage.seconds = clock.elapsed().count();
    return ended;
  });

  using End = process::Outcome::End;
  if (job_ends_first && outcome.end == End::timed_out) {
    worsen(stage, Status::failed, m_timer.timeout_reason());
  } else if (!outcome.ok()) {
    worsen(stage, outcome.end == End::cancelled ? Status::cancelled : Status::failed,
           describe(outcome, command));
  }
  if (outcome.left_survivors) {
    m_is_machine_broken = true;
    worsen(stage, Status::fault,
           "some of its processes cannot be killed: they are stuck in a driver, or another user's");
  }
  if (outcome.end == End::idle || outcome.end == End::timed_out) {
    check_gpus(stage);
  }
  return {std::move(stage), outcome};
}

process::Outcome Launcher::run_logged(const process::Command& command, const CommandRef& source,
                                      const fs::path& log) {
  m_prepare();
  const Fd file = open_to_append(log);
  const auto on_text = [&](std::string_view text) {
    if (!write_all(file.get(), text)) {
      throw InfraError("cannot write {}: {}", log.string(), errno_text());
    }
    m_observer.output(source, text);
  };
  MaskedStream stream(m_secrets, on_text,
                      [&](std::string_view secret) { m_observer.secret_announced(secret); });
  const process::Outcome outcome =
      m_commands.run(command, [&](std::string_view piece) { stream.write(piece); });
  stream.finish();
  m_observer.output_ended(source);
  return outcome;
}

std::optional<std::string> Launcher::why_stopped() const {
  if (process::caught_signal() != 0) {
    return "the run was cancelled";
  }
  if (m_timer.time_left() == Duration::zero()) {
    return m_timer.timeout_reason();
  }
  return m_is_machine_broken ? std::optional("the machine is at fault") : std::nullopt;
}

void Launcher::watch_gpus(gpu::Host host, std::vector<gpu::Device> gpus) {
  m_gpu_host = std::move(host);
  m_gpus = std::move(gpus);
}

void Launcher::check_gpus(StageResult& stage) {
  if (m_gpus.empty()) {
    return;
  }
  try {
    const gpu::Inventory inventory = gpu::probe(m_gpu_host);
    for (const gpu::Device& device : m_gpus) {
      if (std::ranges::count(inventory.devices, device.id, &gpu::Device::id) == 0) {
        throw InfraError("{} is gone", device.id);
      }
    }
  } catch (const InfraError& error) {
    m_is_machine_broken = true;
    stage.status = std::max(stage.status, Status::fault);
    stage.reason += fmt::format("; on probing again, {}", error.what());
  }
}

}  // namespace ci_driver::run
