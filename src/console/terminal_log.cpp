#include "terminal_log.hpp"

#include <fmt/core.h>

#include "ci_driver/base/duration.hpp"

namespace ci_driver::console {
namespace {

Tone tone_of_stage(results::Status status) {
  if (status == results::Status::skipped) {
    return Tone::faint;
  }
  return status == results::Status::passed ? Tone::good : Tone::bad;
}

}  // namespace

std::string TerminalLog::labelled(const run::CellRef& cell, const std::string& text) const {
  return m_labels_cells ? std::string(trim(cell.planned.id + " " + text)) : text;
}

Channel& TerminalLog::channel_of(const run::CommandRef& command) {
  const std::scoped_lock lock(m_mutex);
  return m_channels
      .try_emplace({command.cell.index, command.name}, m_console,
                   labelled(command.cell, command.label))
      .first->second;
}

void TerminalLog::run_waits(const std::string& why) {
  m_console.say(Tone::notice, why);
}

void TerminalLog::cell_reused(const run::CellRef& cell, const results::ResultFolder& pass) {
  cell_started(cell);
  m_console.say(Tone::good, "  not run: " + pass.result.reason);
}

void TerminalLog::cell_started(const run::CellRef& cell) {
  m_console.say(Tone::strong, "== " + cell.planned.id);
}

void TerminalLog::stage_started(const run::CellRef& cell, const std::string& name) {
  m_console.say(Tone::accent, labelled(cell, "> " + name));
}

void TerminalLog::stage_ended(const run::CellRef& cell, const results::StageResult& stage) {
  results::TestCounts counts;
  counts.add(stage.cases);
  std::string detail = stage.reason.empty() ? counts.describe() : stage.reason;
  if (!stage.reason.empty() && counts.reused > 0) {
    detail += fmt::format("; {} reused", count_of(counts.reused, "test"));
  }
  if (!stage.not_measured.empty()) {
    detail += "; not measured: " + join_some(stage.not_measured, 4);
  }
  const std::string line =
      fmt::format("  {} {} in {}{}{}", stage.name, results::k_statuses(stage.status),
                  format_duration(Duration(stage.seconds)), detail.empty() ? "" : ": ", detail);
  m_console.say(tone_of_stage(stage.status), labelled(cell, line));
  const auto is_let_off = [](const results::Metric& metric) {
    return metric.is_unjudged() || metric.is_saved_by_noise();
  };
  if (const auto count = std::ranges::count_if(stage.metrics, is_let_off); count > 0) {
    notice(cell, std::ranges::find_if(stage.metrics, is_let_off)->describe() +
                     (count > 1 ? fmt::format("; and {} more", count - 1) : ""));
  }
}

void TerminalLog::output(const run::CommandRef& command, std::string_view text) {
  channel_of(command).write(text);
}

void TerminalLog::output_ended(const run::CommandRef& command) {
  channel_of(command).flush();
  const std::scoped_lock lock(m_mutex);
  m_channels.erase({command.cell.index, command.name});
}

void TerminalLog::notice(const run::CellRef& cell, const std::string& text) {
  m_console.say(Tone::notice, labelled(cell, text));
}

void TerminalLog::progress(const run::CellRef& cell, const std::string& text) {
  m_console.say(Tone::faint, labelled(cell, text));
}

}  // namespace ci_driver::console
