#include <unistd.h>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/generate/handover.hpp"
#include "ci_driver/github/runner.hpp"
#include "ci_driver/plan/planner.hpp"
#include "ci_driver/plan/views.hpp"
#include "session.hpp"

namespace ci_driver::cli {
namespace {

constexpr std::size_t k_largest_input = 256 * k_mebibyte;

github::Event read_event(const Session& session, const EventOptions& options) {
  const auto file = options.event ? options.event : session.variable("GITHUB_EVENT_PATH");
  const auto name = options.event_name ? options.event_name : session.variable("GITHUB_EVENT_NAME");
  const std::string what = "the event " + file.value_or("");
  const std::string payload = file ? read_input(*file, "the event", k_largest_input) : "";
  if (file && payload.empty()) {
    throw Mistake("{} is empty", what);
  }
  github::Event event = github::parse_event(name.value_or(""), payload, what);
  if (file && event.name.empty()) {
    throw Mistake("{} does not show what kind it is; say so with --event-name", what);
  }
  return event;
}

facts::Sources read_sources(const Session& session, const EventOptions& options) {
  facts::Sources sources;
  sources.workspace = session.workspace();
  sources.event = read_event(session, options);
  sources.base = options.base;
  if (options.changed_files) {
    sources.changed_files =
        read_input(*options.changed_files, "the list of changed files", k_largest_input);
  }
  sources.in_actions = session.in_actions();
  sources.commit = session.variable("GITHUB_SHA").value_or("");
  sources.ref = session.variable("GITHUB_REF").value_or("");
  sources.base_branch = session.variable("GITHUB_BASE_REF").value_or("");
  sources.disabled = session.variable("CI_DRIVER_DISABLE").value_or("");
  if (const auto token = session.variable("GITHUB_TOKEN")) {
    std::string api = session.variable("GITHUB_API_URL").value_or("https://api.github.com");
    api.erase(api.find_last_not_of('/') + 1);
    sources.rest = {api, session.variable("GITHUB_REPOSITORY").value_or(sources.event.repository),
                    std::string(trim(*token))};
  }
  return sources;
}

}  // namespace

Planned plan_now(const Session& session, const matrix::Matrix& matrix,
                 const EventOptions& options) {
  const facts::Sources sources = read_sources(session, options);
  plan::Reads reads(matrix, facts::tier_of(sources.event.name), session.matrix_file().in_workspace);
  Planned planned{make_plan(matrix, facts::gather(matrix, sources, reads), reads),
                  sources.event.name.starts_with("pull_request")};
  for (const std::string& warning : planned.plan.warnings) {
    log::warning("{}", printable(warning));
  }
  return planned;
}

plan::Plan read_plan(const fs::path& file) {
  return plan::plan_from_json(read_input(file, "the plan", k_largest_input),
                              "the plan " + file.string());
}

int execute(const Session& session, const PlanOptions& options) {
  const matrix::Matrix matrix = session.load_matrix(session.matrix_file());
  const auto [plan, is_pull_request] = plan_now(session, matrix, options.event);
  const StringMap outputs = generate::step_outputs(matrix, plan, is_pull_request);
  if (options.out) {
    write_file(*options.out, to_json(plan));
  }
  if (const auto file = session.variable("GITHUB_OUTPUT")) {
    for (const auto& [name, value] : outputs) {
      append_file(*file, github::format_variable(name, value));
    }
  }
  if (session.variable("GITHUB_STEP_SUMMARY")) {
    session.add_step_summary(render_markdown(plan));
  }
  for (const std::string& path :
       session.options().verbose ? plan.changed.value_or(Strings()) : Strings()) {
    log::debug("changed: {}", printable(path));
  }
  session.print(session.options().json ? to_json(plan)
                                       : render_table(plan, session.painter(STDOUT_FILENO)));
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
