#include "ci_driver/app/bisect.hpp"

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/unicode.hpp"
#include "project.hpp"
#include "run.hpp"

namespace ci_driver::cli {
namespace {

std::string describe_commit(const git::Commit& commit) {
  return fmt::format("{} {}", commit.id, printable(first_line(commit.message)));
}

std::size_t runs_of(const app::Bisection& found) {
  std::size_t runs = 0;
  for (const app::BisectStep& step : found.steps) {
    runs += step.runs;
  }
  return runs;
}

std::string bisection_to_json(const app::Bisection& found) {
  Json json{
      {"schema", 1},
      {"first_bad", found.candidates.size() == 1 ? Json(found.candidates.front().id) : Json()},
      {"candidates", Json::array()},
      {"commits", found.commits},
      {"runs", runs_of(found)},
      {"steps", Json::array()}};
  for (const git::Commit& commit : found.candidates) {
    json["candidates"].push_back(commit.id);
  }
  for (const auto& [commit, verdict, runs] : found.steps) {
    json["steps"].push_back(
        {{"commit", commit.id}, {"verdict", analysis::k_verdicts(verdict)}, {"runs", runs}});
  }
  return pretty(json);
}

std::string render_bisection(const app::Bisection& found) {
  std::string text = found.candidates.size() == 1
                         ? "The first bad commit is\n"
                         : "The first bad commit is one of these. Only the last can be tested.\n";
  for (const git::Commit& commit : found.candidates) {
    text += "  " + describe_commit(commit) + "\n";
  }
  return text + fmt::format("It took {} for {}.\n", count_of(runs_of(found), "run"),
                            count_of(found.commits, "commit"));
}

}  // namespace

int execute(const Session& session, const BisectOptions& options) {
  const app::Project project = open_project(session, options.run.planning);
  const app::BisectRequest request{options.range, run_request(session, options.run),
                                   read_trigger_choices(options.run.planning), options.repeats,
                                   options.fresh};
  const app::Bisection found =
      app::bisect(project, request, std::bind_front(run_on_stderr, std::cref(session)));
  session.print(session.options().json ? bisection_to_json(found) : render_bisection(found));
  return exit_with(found.candidates.size() == 1 ? ExitCode::good : ExitCode::failed);
}

}  // namespace ci_driver::cli
