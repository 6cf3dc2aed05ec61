#include "ci_driver/app/areas.hpp"

#include <functional>

#include "ci_driver/base/find_files.hpp"
#include "project.hpp"
#include "run.hpp"
#include "session.hpp"

namespace ci_driver::cli {
namespace {

areas::WatchedRun watch_here(const Session& session, const app::Project& project,
                             const Strings& selectors) {
  RunOptions options;
  options.selectors = selectors;
  options.files.results = session.workspace() / k_state_folder / "areas";
  return app::watch_every_cell(project, run_request(session, options),
                               std::bind_front(run_on_stderr, std::cref(session)));
}

}  // namespace

int execute(const Session& session, const AreasOptions& options) {
  const app::Project project = open_project(session, options.planning);
  session.note_own_files({});
  const std::string range = app::range_to_replay(project.workspace, options.range);
  const areas::WatchedRun run = options.results
                                    ? app::read_watched_run(project.matrix, *options.results)
                                    : watch_here(session, project, options.selectors);
  const auto [proposal, saving] = app::propose_areas(project, run, range);
  session.print(session.options().json ? to_json(proposal, saving) : to_yaml(proposal, saving));
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
