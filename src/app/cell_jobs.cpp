#include "ci_driver/app/cell_jobs.hpp"

#include "ci_driver/report/report.hpp"

namespace ci_driver::app {

std::optional<CellJobs> jobs_of_cell(const plan::PlannedCell& cell,
                                     const std::vector<github::Job>& jobs) {
  const std::string name = report::check_name(cell);
  std::optional<CellJobs> found;
  for (const github::Job& job : jobs) {
    if (job.name != name && !job.name.starts_with(name + " / ")) {
      continue;
    }
    const std::string so_far = found ? found->conclusion : "";
    const bool has_failed = job.conclusion != "success" && job.conclusion != "skipped";
    const bool outweighs = has_failed || so_far.empty() || so_far == "skipped";
    found = CellJobs{job.url, outweighs ? job.conclusion : so_far, job.runner};
    if (!job.runner.empty() && job.created > 0 && job.started >= job.created) {
      found->queue_seconds = job.started - job.created;
    }
  }
  return found;
}

}  // namespace ci_driver::app
