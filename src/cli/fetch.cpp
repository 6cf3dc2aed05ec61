#include "ci_driver/app/fetch.hpp"

#include "ci_driver/base/json.hpp"
#include "project.hpp"
#include "run.hpp"

namespace ci_driver::cli {
namespace {

Json details_of(const app::FetchedCache& cache) {
  return {{"kind", "cache"}, {"key", cache.key}, {"from", cache.origin}};
}

Json details_of(const app::FetchedWheels& wheels) {
  Json packages = Json::array();
  for (const auto& [name, version, digest] : wheels.packages) {
    packages.push_back({{"name", name}, {"version", version}, {"sha256", digest}});
  }
  return {{"kind", "wheels"}, {"packages", packages}};
}

Json details_of(const app::FetchedAsset& asset) {
  if (!asset.commit.empty()) {
    return {{"kind", "asset"}, {"commit", asset.commit}};
  }
  return {{"kind", "asset"}, {"sha256", asset.sha256}};
}

std::string to_json(const std::string& name, const app::Fetched& fetched) {
  Json json{{"schema", 1}, {"name", name}, {"kind", ""}, {"path", fetched.path.string()}};
  json.update(std::visit([](const auto& what) { return details_of(what); }, fetched.what));
  return pretty(json);
}

}  // namespace

int execute(const Session& session, const FetchOptions& options) {
  std::optional<plan::Plan> saved = read_saved_plan(options.plan);
  const app::Project project = open_project(session, options.planning, saved);
  const bool as_json = session.options().json;
  if (options.for_cell) {
    const Json missing = app::restore_caches_for(project, *saved, options.name);
    session.set_outputs({{"missing", compact(missing)}});
    session.print(as_json ? pretty({{"schema", 1}, {"missing", missing}}) : "");
    return exit_with(ExitCode::good);
  }

  int code = exit_with(ExitCode::good);
  const auto build = [&](const plan::Plan& plan, const std::string& cell) {
    code = run_aside(session, project, plan, cell);
    return code == exit_with(ExitCode::good);
  };
  const app::FetchRequest request{.name = options.name,
                                  .saved_plan = std::move(saved),
                                  .explains_key = session.options().verbose,
                                  .build = build};
  if (const auto fetched = app::fetch(project, request)) {
    session.print(as_json ? to_json(options.name, *fetched) : fetched->path.string() + "\n");
  }
  return code;
}

}  // namespace ci_driver::cli
