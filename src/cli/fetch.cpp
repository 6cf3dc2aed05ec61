#include <unistd.h>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/base/suggest.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/inputs/asset.hpp"
#include "ci_driver/inputs/cache.hpp"
#include "ci_driver/inputs/environment.hpp"
#include "ci_driver/matrix/overrides.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/process/command.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/run/reservation.hpp"
#include "ci_driver/run/runner.hpp"
#include "ci_driver/run/schedule.hpp"
#include "ci_driver/store/eviction.hpp"
#include "project.hpp"

namespace ci_driver::cli {
namespace {

struct Fetched {
  std::string kind;
  fs::path path;
  Json more = Json::object();
};

inputs::Cache cache_of(const Session& session, const app::Project& project,
                       const plan::PlannedCell& planned) {
  if (!planned.fingerprint) {
    throw UserError("a cache has a key only in a git repository");
  }
  return {project.services, session.workspace(), *project.matrix.find_cell(planned.id)->job,
          plan::cache_key(planned.job, *planned.fingerprint)};
}

std::optional<store::RestoredTree> restore_when_free(const Session& session,
                                                     const inputs::Cache& cache) {
  const run::Reservation reservation(
      session.workspace(), cache.site().places, session.env(),
      [](const std::string& path) { log::info("waiting for a run that uses {}", path); });
  return cache.restore();
}

void explain_key(const Session& session, const app::Project& project, const plan::Plan& plan,
                 std::size_t index) {
  const matrix::Cell& cell = project.matrix.cells[index];
  log::debug("the key of {} covers:", cell.id);
  for (const std::string& part :
       plan::explain_definition(project.matrix, cell, plan.eval_context(), plan.resolved_wheels)) {
    log::debug("  {}", replace_all(part, "\n", "\n    "));
  }
  plan::InputSets input_sets(project.matrix, plan.tier, session.matrix_file().in_workspace);
  facts::complete_input_sets(project.matrix, session.workspace(), input_sets);
  for (const std::string& listed : facts::list_files(session.workspace())) {
    const bool is_submodule = listed.ends_with('/');
    const std::string path = listed.substr(0, listed.size() - (is_submodule ? 1 : 0));
    if (std::ranges::any_of(input_sets.locate(path, is_submodule), [&](std::size_t group) {
          return has(input_sets.of_cell(index), group);
        })) {
      log::debug("  file: {}", printable(path));
    }
  }
  for (const std::string& need : plan.cells[index].needs) {
    log::debug("  need: {}, {}", need, plan.find(need)->fingerprint.value_or(""));
  }
}

/// Of a cache's cells, the one that this machine would build.
std::optional<std::size_t> cell_of_cache(const matrix::Matrix& matrix, const std::string& name,
                                         const std::string& arch) {
  const auto rank = [&](const matrix::Cell& cell) {
    return std::pair(!run::why_unfit(cell.platform(), arch, nullptr),
                     cell.platform().container.is_null());
  };
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < matrix.cells.size(); ++i) {
    const matrix::Cell& cell = matrix.cells[i];
    if (cell.job->is_cache() && (cell.job->name == name || cell.id == name) &&
        (!best || rank(cell) > rank(matrix.cells[*best]))) {
      best = i;
    }
  }
  return best;
}

/// Nothing if it had to be built and was not; `code` then says how that ended.
std::optional<Fetched> fetch_cache(const Session& session, const app::Project& project,
                                   const plan::Plan& plan, std::size_t index, int& code) {
  const inputs::Cache cache = cache_of(session, project, plan.cells[index]);
  if (session.options().verbose) {
    explain_key(session, project, plan, index);
  }
  log::debug("its key is {}", cache.key());
  std::string origin = "a build";
  if (const auto restored = restore_when_free(session, cache)) {
    origin = restored->origin();
  } else if (!session.context().may_build_needs) {
    throw InfraError("{} is in no store; `ci-driver run {}` builds it", cache.key(),
                     plan.cells[index].id);
  } else {
    RunOptions options;
    options.selectors = {plan.cells[index].id};
    code = run_cells(session, project, plan, options, STDERR_FILENO);
  }
  if (code != 0) {
    return std::nullopt;
  }
  log::info("{}: from {}", plan.cells[index].job, origin);
  return Fetched{"cache", cache.path(), {{"key", cache.key()}, {"from", origin}}};
}

Fetched fetch_wheels(const Session& session, const app::Project& project, const std::string& name,
                     const StringMap& resolved_wheels) {
  const matrix::Cell cell =
      cell_with_only(project.matrix, *find_named(project.matrix.wheels, name));
  const fs::path venv = session.workspace() / k_state_folder / "wheels" / name / "venv";
  const auto environment = inputs::provide_environment(
      project.services,
      {project.matrix, cell, session.workspace(), venv, session.env(), resolved_wheels},
      [&](const inputs::Installation& step) {
        const process::Command command{step.command, session.workspace(), session.env()};
        std::string output;
        const process::Outcome outcome =
            process::run(command, [&](std::string_view piece) { output += piece; });
        log::write(outcome.ok() ? log::Level::debug : log::Level::info, trim_end(output));
        if (!outcome.ok()) {
          throw InfraError("{}: {}", step.name, describe(outcome, command));
        }
      });
  Json packages = Json::array();
  for (const auto& [package, version, digest] : environment.packages) {
    packages.push_back({{"name", package}, {"version", version}, {"sha256", digest}});
    log::debug("{} {} {}", package, version, digest);
  }
  return {"wheels", venv, {{"packages", packages}}};
}

/// For the generated workflows, which then ask GitHub's cache for the rest.
void fetch_caches_for(const Session& session, const app::Project& project, const plan::Plan& plan,
                      const std::string& id) {
  const plan::PlannedCell* cell = plan.find(id);
  if (!cell) {
    throw UserError("the plan has no cell '{}'", id);
  }
  run::require_fit(project.matrix, plan);
  Json missing = Json::array();
  for (const plan::PlannedCell& other : plan.cells) {
    if (other.kind == plan::Kind::cache && other.fingerprint &&
        (&other == cell || has(cell->needs, other.id))) {
      const auto restored = cache_of(session, project, other).restore();
      log::info("{}: {}", other.job,
                restored ? "from " + restored->origin() : "not on this machine");
      if (!restored) {
        missing.push_back(other.job);
      }
    }
  }
  session.set_outputs({{"missing", compact(missing)}});
  session.print(session.options().json ? pretty({{"schema", 1}, {"missing", missing}}) : "");
}

}  // namespace

int execute(const Session& session, const FetchOptions& options) {
  const auto given = options.plan ? std::optional(app::read_plan(*options.plan)) : std::nullopt;
  const app::Project project = open_project(session, options.planning, given);
  store::make_room_to_run(project.services.store, session.workspace());
  prepare_state_folder(session.workspace());
  process::catch_signals();
  if (options.for_cell) {
    fetch_caches_for(session, project, *given, options.name);
    return exit_with(ExitCode::good);
  }

  int code = 0;
  std::optional<Fetched> fetched;
  if (const auto cache = cell_of_cache(project.matrix, options.name, project.context().arch)) {
    const plan::Plan plan = given ? *given : app::plan_keys(project);
    run::require_fit(project.matrix, plan);
    fetched = fetch_cache(session, project, plan, *cache, code);
  } else if (find_named(project.matrix.wheels, options.name)) {
    fetched =
        fetch_wheels(session, project, options.name, given ? given->resolved_wheels : StringMap());
  } else if (const matrix::Asset* asset = find_named(project.matrix.assets, options.name)) {
    std::ignore = inputs::fetch_asset(project.services, *asset, session.workspace());
    fetched = {"asset", session.workspace() / asset->path(), {{"sha256", asset->sha256}}};
  } else {
    const Strings names = fetchable_names(project.matrix);
    throw UserError("'{}' is no cache that a job needs, wheel set or asset; {}", options.name,
                    names.empty() ? "the matrix has none" : suggest(options.name, names));
  }
  if (fetched) {
    Json json{{"schema", 1},
              {"name", options.name},
              {"kind", fetched->kind},
              {"path", fetched->path.string()}};
    json.update(fetched->more);
    session.print(session.options().json ? pretty(json) : fetched->path.string() + "\n");
  }
  return code;
}

}  // namespace ci_driver::cli
