#include "ci_driver/plan/views.hpp"

#include <map>
#include <set>

#include <fmt/core.h>

#include "ci_driver/base/number.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::plan {
namespace {

std::string describe_change(const Plan& plan) {
  if (!plan.changed) {
    return plan.tier == Tier::presubmit ? "the change is unknown" : "every area counts as changed";
  }
  return fmt::format("{} ({})", count_of(plan.changed->size(), "changed path"),
                     printable(plan.change_origin));
}

std::string describe_tests(const Forecast& forecast) {
  return fmt::format("{} to run, {} reused", count_of(forecast.tests_to_run, "test"),
                     forecast.tests_reused);
}

/// The cell's reason, with what early cutoff leaves of it.
std::string full_reason(const PlannedCell& cell) {
  std::string text = abbreviate(cell.reason, 400);
  if (!cell.forecast) {
    return text;
  }
  const Forecast& forecast = *cell.forecast;
  if (!contains(cell.reason, forecast.reason)) {
    text += "; " + abbreviate(forecast.reason, 400);
  }
  return forecast.tests_to_run + forecast.tests_reused == 0
             ? text
             : fmt::format("{}; {}", describe_tests(forecast), text);
}

/// "Early cutoff: 3 tests to run, 61 reused; 2 cells cut off; 7.5 GPU minutes saved"; or empty.
std::string describe_forecasts(const Plan& plan) {
  Forecast total;
  std::size_t cut_off = 0;
  for (const PlannedCell& cell : plan.cells) {
    if (cell.forecast) {
      cut_off += cell.forecast->is_cut_off ? 1U : 0U;
      total.tests_to_run += cell.forecast->tests_to_run;
      total.tests_reused += cell.forecast->tests_reused;
      total.seconds_saved += cell.gpu ? cell.forecast->seconds_saved : 0;
    }
  }
  Strings parts;
  if (total.tests_reused > 0) {
    parts.push_back(describe_tests(total));
  }
  if (cut_off > 0) {
    parts.push_back(count_of(cut_off, "cell") + " cut off");
  }
  if (total.seconds_saved > 0) {
    parts.push_back(format_minutes(total.seconds_saved) + " GPU minutes saved");
  }
  return parts.empty() ? "" : "Early cutoff: " + join(parts, "; ");
}

Table table_of(const Plan& plan) {
  Table table({"cell", "gpu", "action", "why"});
  for (const PlannedCell& cell : plan.cells) {
    const Tone skipped = cell.untested ? Tone::notice : Tone::faint;
    const Tone rest = cell.action == Action::skip ? skipped : Tone::plain;
    const std::array action_tones{Tone::good, skipped, Tone::accent};
    table.add({{cell.id, rest},
               {cell.gpu.value_or("-"), rest},
               {k_actions(cell.action), action_tones.at(static_cast<std::size_t>(cell.action))},
               {full_reason(cell), rest}});
  }
  return table;
}

std::string totals(const Plan& plan) {
  const auto on_gpus = std::ranges::count_if(
      plan.cells, [](const PlannedCell& cell) { return cell.action == Action::run && cell.gpu; });
  const auto untested = std::ranges::count_if(
      plan.cells, [](const PlannedCell& cell) { return cell.untested.has_value(); });
  std::string text = fmt::format("{} of {} to run, {} on GPU runners", plan.count(Action::run),
                                 count_of(plan.cells.size(), "cell"), on_gpus);
  if (plan.count(Action::reuse) > 0) {
    text += fmt::format("; {} reused", plan.count(Action::reuse));
  }
  return text + (untested > 0 ? fmt::format("; {} left untested", untested) : "");
}

/// A node for each job. Names have only letters, digits and `_.-`, so they need no escaping.
std::string graph(const Plan& plan) {
  struct Tally {
    std::size_t number;
    std::size_t running = 0;
    std::size_t cells = 0;
  };
  std::map<std::string, Tally> jobs;
  std::map<std::string, std::size_t> job_of_cell;
  std::set<std::pair<std::size_t, std::size_t>> edges;
  for (const PlannedCell& cell : plan.cells) {
    Tally& tally = jobs.try_emplace(cell.job, Tally{jobs.size()}).first->second;
    tally.running += cell.action == Action::run ? 1 : 0;
    ++tally.cells;
    job_of_cell[cell.id] = tally.number;
    for (const std::string& need : cell.needs) {
      edges.emplace(job_of_cell[need], tally.number);
    }
  }
  Strings lines(jobs.size());
  for (const auto& [name, tally] : jobs) {
    lines[tally.number] =
        fmt::format("  j{}[\"{}: {} of {}\"]{}", tally.number, name, tally.running, tally.cells,
                    tally.running == 0 ? ":::idle" : "");
  }
  for (const auto& [from, to] : edges) {
    lines.push_back(fmt::format("  j{} --> j{}", from, to));
  }
  return fmt::format(
      "```mermaid\nflowchart LR\n{}\n  classDef idle stroke-dasharray:4,opacity:0.5\n```\n",
      join(lines, "\n"));
}

}  // namespace

std::string format_minutes(double seconds) {
  return seconds > 0 && seconds < 600 ? format_decimal(seconds / 60)
                                      : format_number(seconds / 60, 1);
}

std::string render_table(const Plan& plan, const Painter& paint) {
  std::string text = fmt::format("{}, {}: {}\n\n{}\n{}\n",
                                 paint(Tone::strong, printable(plan.name)), k_tiers(plan.tier),
                                 describe_change(plan), table_of(plan).render(paint), totals(plan));
  if (const std::string forecasts = describe_forecasts(plan); !forecasts.empty()) {
    text += forecasts + "\n";
  }
  for (const std::string& blocker : plan.blockers) {
    text += fmt::format("{} {}\n", paint(Tone::bad, "The gate will be red:"), printable(blocker));
  }
  return text;
}

std::string render_markdown(const Plan& plan) {
  std::string text =
      fmt::format("## {}: {} plan\n\n{}. {}.\n\n", escape_markdown(plan.name), k_tiers(plan.tier),
                  totals(plan), escape_markdown(describe_change(plan)));
  if (const std::string forecasts = describe_forecasts(plan); !forecasts.empty()) {
    text += forecasts + ".\n\n";
  }
  for (const std::string& blocker : plan.blockers) {
    text += fmt::format("> [!CAUTION]\n> The gate will be red: {}\n\n", escape_markdown(blocker));
  }
  for (const std::string& warning : plan.warnings) {
    text += fmt::format("> [!WARNING]\n> {}\n\n", escape_markdown(warning));
  }
  return text + graph(plan) + "\n" + table_of(plan).markdown();
}

}  // namespace ci_driver::plan
