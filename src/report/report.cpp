#include "ci_driver/report/report.hpp"

#include <fmt/format.h>

namespace ci_driver::report {
namespace {

/// For a job's shards. One that is left untested outweighs those that passed.
int weight(State state) {
  return state == State::skipped ? -1 : static_cast<int>(state);
}

void add(GridEntry& entry, const Row& row, std::size_t position) {
  const bool ran_beside_reused = row.state == State::passed && entry.state == State::reused;
  const bool reused_beside_run = row.state == State::reused && entry.state == State::passed;
  if (entry.shards == 0 || ran_beside_reused ||
      (weight(row.state) > weight(entry.state) && !reused_beside_run)) {
    entry.state = row.state;
    entry.row = position;
  }
  ++entry.shards;
  if (row.stored) {
    entry.seconds = std::max(entry.seconds.value_or(0), row.stored->result.seconds);
    entry.tests += row.stored->result.tests;
  }
}

std::string axes_of(std::string_view cell_id) {
  return std::string(cell_id.substr(std::min(cell_id.find('/'), cell_id.size())));
}

}  // namespace

std::string Links::to_run(std::uint64_t id) const {
  return repository.empty() || id == 0 ? "" : fmt::format("{}/actions/runs/{}", repository, id);
}

Report make_report(GateInputs gate_inputs, std::optional<Baseline> baseline, Links links) {
  const plan::Plan plan = gate_inputs.plan;
  Report report{judge(std::move(gate_inputs)), std::move(baseline), {}, {}, std::move(links)};
  const Baseline* before = report.baseline ? &*report.baseline : nullptr;
  report.findings = examine(report.verdict, before);
  report.coverage = examine_coverage(report.verdict, plan, before);
  if (report.coverage) {
    std::ranges::copy(report.coverage->problems, std::back_inserter(report.verdict.problems));
  }
  return report;
}

Grid grid_of(const Verdict& verdict) {
  Grid grid;
  for (std::size_t i = 0; i < verdict.rows.size(); ++i) {
    const Row& row = verdict.rows[i];
    const std::string name = row.cell.job + axes_of(unsharded(row.cell.id));
    Grid::Line* line = find_named(grid.lines, name);
    line = line ? line : &grid.lines.emplace_back(Grid::Line{name, {}});
    add(line->by_platform[row.cell.platform], row, i);
    if (row.state != State::skipped) {
      add_unique(grid.platforms, row.cell.platform);
    }
  }
  std::erase_if(grid.lines, [&](const Grid::Line& line) {
    const bool is_idle = std::ranges::all_of(
        line.by_platform, [](const auto& entry) { return entry.second.state == State::skipped; });
    if (is_idle &&
        verdict.rows[line.by_platform.begin()->second.row].cell.kind != plan::Kind::cache) {
      grid.idle.push_back(line.name);
    }
    return is_idle;
  });
  return grid;
}

std::string check_name(const plan::PlannedCell& cell) {
  const std::string axes = axes_of(cell.id);
  if (cell.kind == plan::Kind::workflow) {
    return cell.id;
  }
  return fmt::format("{} / {}", cell.id.substr(0, cell.id.size() - axes.size()),
                     axes.empty() ? "run" : axes.substr(1));
}

}  // namespace ci_driver::report
