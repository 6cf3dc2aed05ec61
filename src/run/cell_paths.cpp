#include "cell_paths.hpp"

#include "cell_folders.hpp"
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
      runner_temp(work / "runner-temp"),
      venv(work / "venv"),
      checkouts(work / "checkouts"),
      checkpoint(work / "checkpoint.json"),
      folders(folder_places_of(settings, cell)) {}

expr::Context context_of(const matrix::Matrix& matrix, const plan::Plan& plan,
                         const Settings& settings, const matrix::Cell& cell,
                         const CellPaths& paths) {
  matrix::EvalContext eval_context = plan.eval_context();
  eval_context.workspace = paths.workspace;
  eval_context.scratch = paths.scratch;
  eval_context.venv = paths.venv;
  eval_context.folders = paths.folders;
  eval_context.attempt = settings.context().attempt;
  eval_context.checkouts = paths.checkouts;
  return full_context(matrix, cell, eval_context);
}

}  // namespace ci_driver::run
