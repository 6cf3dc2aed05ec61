#pragma once

#include <map>
#include <string>

#include "ci_driver/analysis/records.hpp"
#include "ci_driver/app/cell_jobs.hpp"
#include "ci_driver/app/project.hpp"
#include "ci_driver/report/report.hpp"

namespace ci_driver::app {

using JobsByCell = std::map<std::string, CellJobs>;

/// Notes beside each failure what the history says of it. It reads nothing if nothing went wrong.
/// `results` is the folder of the run's results. Throws an InfraError.
void consult_history(const Project& project, const fs::path& results, const JobsByCell& jobs,
                     report::Report& report);

/// What the gate of a branch's own run adds to the history. Nothing for any other report, or if it
/// would be empty.
[[nodiscard]] std::optional<analysis::RunRecord> record_of_run(const Project& project,
                                                               const report::Verdict& verdict,
                                                               const JobsByCell& jobs);

}  // namespace ci_driver::app
