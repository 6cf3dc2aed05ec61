#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/number.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/report/history_views.hpp"
#include "ci_driver/results/metric_text.hpp"
#include "history_json.hpp"

namespace ci_driver::report {
namespace {

using analysis::TestState;

std::string note_of_more(std::size_t count, std::size_t most) {
  return count > most ? fmt::format("and {} more; --limit shows them\n", count - most) : "";
}

std::string describe_record(const TestReport& report, std::size_t position) {
  const analysis::TestHealth& test = report.tests[position];
  Strings parts;
  if (test.state == TestState::broken) {
    const bool is_on_main = test.streak_on_main.has_value();
    const analysis::Streak& streak = is_on_main ? *test.streak_on_main : test.streak.value();
    parts.push_back(streak.commit.empty()
                        ? fmt::format("failed its last {}", streak.runs)
                        : fmt::format("failing{} since {:.10}{}",
                                      is_on_main ? " on " + report.default_branch : "",
                                      streak.commit, streak.may_be_longer ? " or earlier" : ""));
  }
  if (test.flakes() > 0) {
    parts.push_back(fmt::format("flaked in {} of its last {}", test.flakes(), test.runs.size()));
  }
  if (parts.empty()) {
    parts.push_back(fmt::format("passed {} of its last {}", test.runs.size() - test.failures(),
                                test.runs.size()));
  }
  if (report.quarantine.is_quarantined[position]) {
    parts.emplace_back("quarantined");
  }
  return join(parts, "; ");
}

std::string render_quarantine(const analysis::QuarantineReview& review, const Painter& paint,
                              std::size_t most) {
  Strings entries;
  for (const std::string& entry :
       review.entries | std::views::take(std::min(most, review.entries.size()))) {
    if (!entry.empty()) {
      add_unique(entries, "  - " + printable(entry) + "\n");
    }
  }
  std::string text;
  if (!entries.empty()) {
    text +=
        fmt::format("\n{}\nquarantine:\n{}",
                    paint(Tone::strong, "To quarantine a flaky test, add its entry to the matrix:"),
                    join(entries, ""));
  }
  if (!review.stale.empty()) {
    text += "\n" + paint(Tone::strong, "These can leave the quarantine:") + "\n";
  }
  for (const auto& [why, pattern, place, until] : review.stale) {
    const std::array<std::string, 3> reasons{"expired after " + until, "matches nothing",
                                             "has long been passing"};
    text += printable(fmt::format("  {}: '{}' {}", place, pattern,
                                  reasons.at(static_cast<std::size_t>(why)))) +
            "\n";
  }
  return text;
}

std::string quantity(const analysis::Trend& trend, double value) {
  return results::format_quantity({"", value, trend.id.unit, {}, {}});
}

/// All that tells a trend from its namesakes in the same cell.
std::string describe_setting(const analysis::Trend& trend) {
  const std::string driver = trend.driver_at(trend.values.size() - 1);
  Strings parts{trend.scope, trend.schedule, trend.params, trend.id.hardware,
                driver.empty() ? "" : "driver " + driver};
  std::erase(parts, "");
  return join(parts, ", ");
}

std::string describe_step(const analysis::Trend& trend, std::size_t plateau) {
  const std::vector<analysis::Plateau>& all = trend.plateaus.all;
  const std::size_t first = all[plateau].begin;
  const auto change = step_change(trend, plateau);
  std::string text =
      fmt::format("{} {:.10}: {} to {}{}", format_day(trend.attempts[first]->started),
                  trend.attempts[first]->commit, quantity(trend, all[plateau - 1].value),
                  quantity(trend, all[plateau].value),
                  change ? fmt::format(", {}%", format_change(*change)) : "");
  if (trend.driver_at(first - 1) != trend.driver_at(first)) {
    text += fmt::format("; the driver went from {} to {}", trend.driver_at(first - 1),
                        trend.driver_at(first));
  }
  return text;
}

std::string render_steps(const analysis::Trend& trend, const Painter& paint) {
  constexpr std::size_t most_steps = 5;
  const std::size_t count = trend.plateaus.all.size();
  if (count == 1) {
    return "";
  }
  std::string text =
      "\n" +
      paint(Tone::strong, printable(fmt::format("Steps of {} in {} ({})", trend.id.name, trend.cell,
                                                describe_setting(trend)))) +
      "\n";
  for (std::size_t i = count - 1; i > 0 && i + most_steps >= count; --i) {
    const auto is_worse = is_step_worse(trend, i);
    const Tone tone = is_worse == true ? Tone::bad : Tone::good;
    text += "  " + paint(is_worse ? tone : Tone::plain, printable(describe_step(trend, i))) + "\n";
  }
  return text +
         (count - 1 > most_steps ? fmt::format("  and {} earlier\n", count - 1 - most_steps) : "");
}

std::string render_machine_table(const std::vector<analysis::MachineHealth>& machines,
                                 const Painter& paint, std::size_t most) {
  const bool are_devices = machines.front().device.has_value();
  Table table({"runner", are_devices ? "device" : "platforms", "attempts", "faults", "failures",
               "passed elsewhere", "queue"});
  std::string sick;
  for (const analysis::MachineHealth& machine :
       machines | std::views::take(std::min(most, machines.size()))) {
    const auto& device = machine.device;
    table.add({{printable(machine.runner), machine.is_sick ? Tone::bad : Tone::plain},
               {printable(device ? fmt::format("{} ({})", device->id, device->target)
                                 : join(machine.platforms, ", "))},
               {std::to_string(machine.attempts)},
               {std::to_string(machine.faults)},
               {std::to_string(machine.failures)},
               {std::to_string(machine.passed_elsewhere)},
               {machine.queue_seconds ? format_duration(Duration(*machine.queue_seconds)) : ""}});
    if (machine.is_sick) {
      sick += fmt::format(
          "{} {}.\n",
          paint(Tone::bad,
                printable((device ? device->id + " of " : "") + machine.runner) + " looks sick:"),
          describe_sickness(machine));
    }
  }
  return table.render(paint) + note_of_more(machines.size(), most) +
         (sick.empty() ? "" : "\n" + sick);
}

}  // namespace

std::string render_tests(const TestReport& report, const Painter& paint, std::size_t most,
                         bool with_passing) {
  const auto count_in = [&](TestState state) {
    return static_cast<std::size_t>(
        std::ranges::count(report.tests, state, &analysis::TestHealth::state));
  };
  const std::size_t count =
      with_passing ? report.tests.size() : report.tests.size() - count_in(TestState::passing);
  Table table({"test", "cell", "state", "time", "record"});
  for (std::size_t i = 0; i < std::min(count, most); ++i) {
    constexpr std::array tones{Tone::bad, Tone::notice, Tone::good};
    const analysis::TestHealth& test = report.tests[i];
    table.add(
        {{printable(test.id.name)},
         {printable(test.id.cell.text())},
         {analysis::k_test_states(test.state), tones.at(static_cast<std::size_t>(test.state))},
         {format_duration(Duration(test.seconds))},
         {printable(describe_record(report, i))}});
  }
  const std::string totals =
      report.tests.empty()
          ? "No tests are recorded.\n"
          : fmt::format("{} broken, {} flaky, {} passing.\n", count_in(TestState::broken),
                        count_in(TestState::flaky), count_in(TestState::passing));
  return (count == 0 ? "" : table.render(paint) + note_of_more(count, most) + "\n") + totals +
         render_quarantine(report.quarantine, paint, most);
}

std::string render_trends(const std::vector<analysis::Trend>& trends, const Painter& paint,
                          std::size_t most) {
  if (trends.empty()) {
    return "No metrics are recorded.\n";
  }
  Table table({"metric", "cell", "latest", "level", "noise", "count", "measured on"});
  std::string steps;
  for (const analysis::Trend& trend : trends | std::views::take(std::min(most, trends.size()))) {
    const Level level = trend.level();
    const bool has_share = level.is_known() && level.value != 0;
    table.add(
        {{printable(trend.id.stage + ": " + trend.id.name)},
         {printable(trend.cell)},
         {printable(quantity(trend, trend.values.back()))},
         {level.is_known() ? printable(quantity(trend, level.value)) : "too few",
          level.is_known() ? Tone::plain : Tone::faint},
         {has_share ? "±" + format_decimal(100 * level.noise / std::abs(level.value)) + "%" : ""},
         {std::to_string(trend.values.size())},
         {printable(describe_setting(trend))}});
    steps += render_steps(trend, paint);
  }
  return table.render(paint) + note_of_more(trends.size(), most) + steps;
}

std::string render_machines(const analysis::RunnerHealth& machines, const Painter& paint,
                            std::size_t most) {
  if (machines.runners.empty()) {
    return "No attempts are recorded.\n";
  }
  return render_machine_table(machines.runners, paint, most) +
         (machines.devices.empty() ? ""
                                   : "\n" + render_machine_table(machines.devices, paint, most));
}

}  // namespace ci_driver::report
