#pragma once

#include <string>
#include <vector>

#include "ci_driver/report/verdict.hpp"

// Small builders of plans and results, for the tests of the gate and of the findings.
namespace ci_driver::report::builders {

/// `value` with one member set: `with(planned("a@cpu"), &PlannedCell::allow_failure, true)`.
template <typename T, typename Member>
T with(T value, Member T::* member, std::type_identity_t<Member> replacement) {
  value.*member = std::move(replacement);
  return value;
}

/// A cell with the fingerprint "now", run by the workflow's job that has its own job's name.
inline plan::PlannedCell planned(const std::string& id, plan::Action action = plan::Action::run) {
  const Strings parts = words(id, "@/");
  plan::PlannedCell cell;
  cell.id = id;
  cell.job = parts.at(0);
  cell.platform = parts.at(1);
  cell.caller = cell.job;
  cell.action = action;
  cell.fingerprint = "now";
  return cell;
}

inline results::StageResult stage(std::string name, results::Status status,
                                  std::string reason = "") {
  return {.name = std::move(name), .status = status, .reason = std::move(reason)};
}

/// A result for the fingerprint "now". It is as bad as its worst stage that may not fail.
inline results::Result result_of(std::string cell, std::vector<results::StageResult> stages = {}) {
  results::Result result;
  result.cell = std::move(cell);
  result.fingerprint = "now";
  result.stages = std::move(stages);
  for (const results::StageResult& one : result.stages) {
    if (!one.allow_failure) {
      result.status = std::max(result.status, one.status);
    }
  }
  return result;
}

inline std::vector<results::ResultFolder> in_folders(const std::vector<results::Result>& all) {
  std::vector<results::ResultFolder> folders;
  folders.reserve(all.size());
  for (const results::Result& result : all) {
    folders.push_back({result, "results"});
  }
  return folders;
}

inline GateInputs gate_inputs(std::vector<plan::PlannedCell> cells,
                              const std::vector<results::Result>& own = {},
                              const std::vector<results::Result>& reused = {}) {
  GateInputs inputs;
  inputs.plan.cells = std::move(cells);
  inputs.results = in_folders(own);
  inputs.reused_results = in_folders(reused);
  return inputs;
}

}  // namespace ci_driver::report::builders
