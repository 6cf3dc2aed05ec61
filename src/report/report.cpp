#include "ci_driver/report/report.hpp"

#include <fmt/format.h>

#include "ci_driver/matrix/workflow_names.hpp"

namespace ci_driver::report {
namespace {

/// Ranks the states of a job's shards, to pick the one to show. An untested shard outranks passed
/// ones.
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

}  // namespace

std::string Links::to_run(std::uint64_t id) const {
  return repository.empty() || id == 0 ? "" : fmt::format("{}/actions/runs/{}", repository, id);
}

std::string Links::to_log(const Row& row) const {
  if (row.cell.cached_pass) {
    return to_run(row.cell.cached_pass->run);
  }
  return is_cut_off(row) ? to_run(row.stored->result.cutoff->run) : value_or(logs, row.cell.id);
}

Report make_report(GateInputs gate_inputs, std::optional<results::Baseline> baseline, Links links) {
  const plan::Plan plan = gate_inputs.plan;
  Report report{judge(std::move(gate_inputs)), std::move(baseline), {}, {}, std::move(links)};
  const results::Baseline* before = report.baseline ? &*report.baseline : nullptr;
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
    const std::string name = CellId(row.cell.job, "", row.cell.cell_id().axes()).text();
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
  if (cell.kind == plan::Kind::workflow) {
    return cell.id;
  }
  const CellId id = cell.cell_id();
  return fmt::format("{}@{} / {}", id.job(), id.platform(), matrix::cell_job_name(id));
}

}  // namespace ci_driver::report
