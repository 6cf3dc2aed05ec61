#include "ci_driver/app/why.hpp"

#include <unistd.h>

#include "ci_driver/app/why_test.hpp"
#include "project.hpp"

namespace ci_driver::cli {

int execute(const Session& session, const WhyOptions& options) {
  const app::Project project = open_project(session, options.planning);
  const app::PlanRequest request = read_plan_request(options.planning);
  const auto print = [&](const auto& explanation) {
    session.print(session.options().json
                      ? to_json(explanation)
                      : render_text(explanation, session.painter(STDOUT_FILENO)));
  };
  if (options.test) {
    print(app::explain_tests(project, options.cell, *options.test, request));
  } else {
    print(app::explain_cell(project, options.cell, request));
  }
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
