#include "ci_driver/app/why.hpp"

#include <unistd.h>

#include "project.hpp"

namespace ci_driver::cli {

int execute(const Session& session, const WhyOptions& options) {
  const app::Project project = open_project(session, options.planning);
  const plan::Explanation explanation =
      app::explain_cell(project, options.cell, read_plan_request(options.planning));
  session.print(session.options().json ? to_json(explanation)
                                       : render_text(explanation, session.painter(STDOUT_FILENO)));
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
