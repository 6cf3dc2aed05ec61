#include "cell_paths.hpp"

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/matrix/context.hpp"

namespace ci_driver::run {

fs::path result_folder(const Settings& settings, const matrix::Cell& cell) {
  return settings.results / slug(cell.id);
}

CellPaths::CellPaths(const Settings& settings, const matrix::Cell& cell)
    : workspace(settings.workspace),
      result(result_folder(settings, cell)),
      work(workspace / k_state_folder / "work" / slug(cell.id)),
      scratch(work / "scratch"),
      venv(work / "venv") {}

expr::Context context_of(const Run& run, const matrix::Cell& cell, const CellPaths& paths) {
  return full_context(
      run.matrix, cell,
      {run.plan.tier, run.plan.changed_areas, paths.workspace, paths.scratch, paths.venv});
}

}  // namespace ci_driver::run
