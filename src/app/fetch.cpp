#include "ci_driver/app/fetch.hpp"

#include <algorithm>

#include "ci_driver/app/plan.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/base/suggest.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/inputs/asset.hpp"
#include "ci_driver/inputs/cache.hpp"
#include "ci_driver/inputs/checkout.hpp"
#include "ci_driver/matrix/overrides.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/plan/learnt_inputs.hpp"
#include "ci_driver/process/command.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/run/reservation.hpp"
#include "ci_driver/run/schedule.hpp"
#include "ci_driver/store/eviction.hpp"

namespace ci_driver::app {
namespace {

void prepare_to_fetch(const Project& project) {
  store::make_room_to_run(project.services.store, project.workspace);
  prepare_state_folder(project.workspace);
  process::catch_signals();
}

inputs::Cache cache_of(const Project& project, const plan::Plan& plan,
                       const plan::PlannedCell& planned) {
  if (!planned.fingerprint) {
    throw UserError("a cache has a key only in a git repository");
  }
  return {project.services, project.workspace, *project.matrix.find_cell(planned.id)->job,
          plan::cache_key(planned.job, *planned.fingerprint), plan.commit};
}

run::Reservation reserve_to_fetch(const Project& project, const Strings& paths) {
  return {project.workspace, paths, project.environment.variables,
          [](const std::string& path) { log::info("waiting for a run that uses {}", path); }};
}

std::optional<store::RestoredTree> restore_when_free(const Project& project, inputs::Cache& cache) {
  const run::Reservation reservation = reserve_to_fetch(project, cache.site().places);
  return cache.restore();
}

void explain_key(const Project& project, const plan::Plan& plan, std::size_t index) {
  const matrix::Cell& cell = project.matrix.cells[index];
  log::debug("the key of {} covers:", cell.id);
  for (const std::string& part :
       plan::explain_definition(project.matrix, cell, plan.eval_context(), plan.resolved_wheels)) {
    log::debug("  {}", replace_all(part, "\n", "\n    "));
  }
  plan::InputSets input_sets(project.matrix, plan.tier, project.matrix_file);
  facts::complete_input_sets(project.matrix, project.workspace, input_sets);
  const Strings files = facts::list_files(project.workspace);
  for (const std::string& listed : files) {
    const bool is_submodule = listed.ends_with('/');
    const std::string path = listed.substr(0, listed.size() - (is_submodule ? 1 : 0));
    if (std::ranges::any_of(input_sets.locate_declared(path, is_submodule), [&](std::size_t group) {
          return has(input_sets.of_cell(index), group);
        })) {
      log::debug("  file: {}", printable(path));
    }
  }
  const OpenedPaths learnt =
      undeclared_part(project.matrix.learnt_by(cell), input_sets, index, files);
  for (const std::string& path : learnt.files) {
    log::debug("  file that a build opened: {}", printable(path));
  }
  for (const std::string& path : learnt.folders) {
    log::debug("  folder that a build listed: {}", printable(path));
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

std::optional<Fetched> fetch_cache(const Project& project, const FetchRequest& request,
                                   std::size_t index) {
  const plan::Plan plan = request.saved_plan ? *request.saved_plan : plan_keys(project);
  run::require_same_matrix(project.matrix, plan);
  const plan::PlannedCell& cell = plan.cells[index];
  inputs::Cache cache = cache_of(project, plan, cell);
  if (request.explains_key) {
    explain_key(project, plan, index);
  }
  log::debug("its key is {}", cache.key());
  std::string origin = "a build";
  if (const auto restored = restore_when_free(project, cache)) {
    origin = restored->origin();
  } else if (!project.context().may_build_needs) {
    throw InfraError("{} is in no store; `ci-driver run {}` builds it", cache.key(), cell.id);
  } else if (request.build(plan, cell.id)) {
    cache.follow_alias();
  } else {
    return std::nullopt;
  }
  log::info("{}: from {}", cell.job, origin);
  return Fetched{cache.path(), FetchedCache{cache.key(), origin}};
}

/// Runs one of pip's commands, and logs its output. Throws an InfraError if it fails.
void install_in(const Project& project, const inputs::Installation& step) {
  const process::Command command{step.command, project.workspace, project.environment.variables};
  std::string output;
  const process::Outcome outcome =
      process::run(command, [&](std::string_view piece) { output += piece; });
  log::write(outcome.ok() ? log::Level::debug : log::Level::info, trim_end(output));
  if (!outcome.ok()) {
    throw InfraError("{}: {}", step.name, describe(outcome, command));
  }
}

Fetched fetch_wheels(const Project& project, const FetchRequest& request,
                     const matrix::Wheels& wheels) {
  const matrix::Cell cell = cell_with_only(project.matrix, wheels);
  const fs::path venv = project.workspace / k_state_folder / "wheels" / wheels.name / "venv";
  const StringMap resolved = request.saved_plan ? request.saved_plan->resolved_wheels : StringMap();
  inputs::Environment environment = inputs::provide_environment(
      project.services,
      {project.matrix, cell, project.workspace, venv, project.environment.variables, resolved},
      [&](const inputs::Installation& step) { install_in(project, step); });
  for (const auto& [package, version, digest] : environment.packages) {
    log::debug("{} {} {}", package, version, digest);
  }
  return {venv, FetchedWheels{std::move(environment.packages)}};
}

Fetched fetch_asset(const Project& project, const matrix::Asset& asset) {
  const fs::path path = project.workspace / asset.path();
  if (!asset.revision) {
    std::ignore = inputs::fetch_asset(project.services, asset, project.workspace);
    return {path, FetchedAsset{.sha256 = asset.sha256}};
  }
  const run::Reservation reservation = reserve_to_fetch(project, {asset.path()});
  std::ignore = inputs::fetch_checkout(
      project.services, {asset, project.workspace, path, project.environment.variables});
  return {path, FetchedAsset{.commit = asset.revision->commit}};
}

}  // namespace

std::optional<Fetched> fetch(const Project& project, const FetchRequest& request) {
  prepare_to_fetch(project);
  const matrix::Matrix& matrix = project.matrix;
  if (const auto cell = cell_of_cache(matrix, request.name, project.context().arch)) {
    return fetch_cache(project, request, *cell);
  }
  if (const matrix::Wheels* wheels = find_named(matrix.wheels, request.name)) {
    return fetch_wheels(project, request, *wheels);
  }
  if (const matrix::Asset* asset = find_named(matrix.assets, request.name)) {
    return fetch_asset(project, *asset);
  }
  const Strings names = fetchable_names(matrix);
  throw UserError("'{}' is no cache that a job needs, wheel set or asset; {}", request.name,
                  names.empty() ? "the matrix has none" : suggest(request.name, names));
}

Strings restore_caches_for(const Project& project, const plan::Plan& plan,
                           const std::string& cell_id) {
  prepare_to_fetch(project);
  const plan::PlannedCell* cell = plan.find(cell_id);
  if (!cell) {
    throw UserError("the plan has no cell '{}'", cell_id);
  }
  run::require_same_matrix(project.matrix, plan);
  Strings missing;
  for (const plan::PlannedCell& other : plan.cells) {
    if (other.kind == plan::Kind::cache && other.fingerprint &&
        (&other == cell || has(cell->needs, other.id))) {
      const auto restored = cache_of(project, plan, other).restore();
      log::info("{}: {}", other.job,
                restored ? "from " + restored->origin() : "not on this machine");
      if (!restored) {
        missing.push_back(other.job);
      }
    }
  }
  return missing;
}

}  // namespace ci_driver::app
