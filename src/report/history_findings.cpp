#include "ci_driver/report/history_findings.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

namespace ci_driver::report {
namespace {

auto lists_with_notes(auto& findings) {
  return std::array{&findings.failures, &findings.known, &findings.flaky, &findings.quarantined};
}

bool is_troubled(const Row& row) {
  return row.state == State::failed || row.state == State::tolerated || row.state == State::fault ||
         row.state == State::missing;
}

void add_notes(const RecentHistory& history, const std::vector<Row>& rows, Findings& findings) {
  std::map<results::TestId, Strings> notes;
  for (const analysis::TestHealth& test : history.tests) {
    if (test.failures() > 0) {
      notes[test.id] = notes_on(test, history.default_branch);
    }
  }
  for (std::vector<Failure>* failures : lists_with_notes(findings)) {
    for (Failure& failure : *failures) {
      const std::string name = failure.is_test ? failure.name : "";
      for (const std::size_t row : failure.rows) {
        const results::TestId test{rows[row].cell.cell_id().unsharded(), failure.stage_id, name};
        for (const std::string& note : notes[test]) {
          add_unique(failure.history, note);
        }
      }
    }
  }
}

void add_sick_machines(const analysis::RunnerHealth& machines, const std::string& runner,
                       const std::vector<results::Device>& devices,
                       std::vector<SickMachine>& sick) {
  const auto add = [&](const analysis::MachineHealth& machine, const std::string& device) {
    add_unique(sick, SickMachine{runner, device, describe_sickness(machine)});
  };
  for (const analysis::MachineHealth& machine : machines.runners) {
    if (machine.is_sick && machine.runner == runner) {
      add(machine, "");
      return;
    }
  }
  for (const analysis::MachineHealth& machine : machines.devices) {
    for (const results::Device& device : devices) {
      const bool is_same = device.uuid.empty()
                               ? machine.runner == runner && machine.device->id == device.id
                               : machine.device->uuid == device.uuid;
      if (machine.is_sick && is_same) {
        add(machine, device.id);
      }
    }
  }
}

}  // namespace

Strings troubled_cells(const Report& report) {
  const std::vector<Row>& rows = report.verdict.rows;
  Strings cells;
  for (const Row& row : rows) {
    const bool has_failed_tests =
        row.state == State::passed && row.stored &&
        row.stored->result.tests.flaky + row.stored->result.tests.failed > 0;
    if (row.cell.kind != plan::Kind::workflow && (is_troubled(row) || has_failed_tests)) {
      cells.push_back(row.cell.id);
    }
  }
  return cells;
}

Strings notes_on(const analysis::TestHealth& test, const std::string& default_branch) {
  Strings notes;
  if (test.looks_flaky()) {
    notes.push_back(fmt::format("flaky on {}: {} of its last {}",
                                test.target.empty() ? test.id.cell.platform() : test.target,
                                test.flakes(), test.runs.size()));
  }
  // One failure of a flaky test is no sign that it is broken.
  if (const auto& streak = test.streak_on_main;
      streak && !streak->commit.empty() && (notes.empty() || streak->runs > 1)) {
    notes.push_back(fmt::format("failing on {} since {:.10}{}", default_branch, streak->commit,
                                streak->may_be_longer ? " or earlier" : ""));
  }
  return notes;
}

void add_history(const RecentHistory& history, const StringMap& runners, Report& report) {
  const std::vector<Row>& rows = report.verdict.rows;
  add_notes(history, rows, report.findings);
  for (const Row& row : rows) {
    if (is_troubled(row)) {
      const results::Result* result = row.stored ? &row.stored->result : nullptr;
      add_sick_machines(history.machines, result ? result->runner : value_or(runners, row.cell.id),
                        result ? result->devices : std::vector<results::Device>(),
                        report.findings.sick_machines);
    }
  }
}

}  // namespace ci_driver::report
