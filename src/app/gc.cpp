#include "ci_driver/app/gc.hpp"

#include "ci_driver/app/history.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/size.hpp"

namespace ci_driver::app {
namespace {

// A gate has a cheap runner. After a run, a person or a costly runner is waiting.
constexpr Duration k_gc_time_after_gate = std::chrono::seconds(90);
constexpr Duration k_gc_time_after_run = std::chrono::seconds(15);

/// Whether the matrix is the default branch's, or that of a person who gave the command.
bool may_collect_all_scopes(const Project& project) {
  const Scopes& scopes = project.services.store.options().scopes;
  return scopes.own == k_local_scope || scopes.own == scopes.default_branch;
}

history::Reach history_reach(bool has_all_scopes) {
  return has_all_scopes ? history::Reach::all_scopes : history::Reach::own_scope;
}

/// Collects the store and the history of the request's scopes.
Collected collect(const Project& project, const store::Remote& remote,
                  const store::RemoteGcRequest& request) {
  Collected collected;
  // A stamp would make an empty mount point look like a share that is in use.
  if (remote.list_folders("").empty()) {
    return collected;
  }
  collected.store = store::collect_garbage(remote, request, seconds_since_1970());
  collected.history = history::collect_remote(
      history_sources(project), remote, history_reach(!request.only_scope), collected.store.now);
  return collected;
}

/// The collection that falls to this caller, if any does.
std::optional<store::RemoteGcRequest> request_on(GcOccasion occasion, const matrix::Matrix& matrix,
                                                 const Scopes& scopes) {
  if (occasion == GcOccasion::after_run) {
    return store::RemoteGcRequest{.project = matrix.id,
                                  .max_age = record_age(matrix),
                                  .only_scope = scopes.own,
                                  .time_limit = k_gc_time_after_run};
  }
  // A gate goes on without a matrix that it cannot load, and does not know the ages then.
  if (scopes.own != scopes.default_branch || matrix.cells.empty()) {
    return std::nullopt;
  }
  return store::RemoteGcRequest{
      .project = matrix.id, .max_age = record_age(matrix), .time_limit = k_gc_time_after_gate};
}

/// A run in Actions leaves the collecting to the gates, for as long as they do it.
bool is_collection_due(const matrix::Matrix& matrix, const store::Remote& remote,
                       const store::RemoteGcRequest& request) {
  const double now = seconds_since_1970();
  const bool is_left_to_gates = request.only_scope && request.only_scope != k_local_scope &&
                                !store::is_gc_neglected(remote, request, now);
  // Attempts never last longer than the store's records, so they set the pace.
  return !is_left_to_gates &&
         store::is_gc_due(remote, request, store::gc_interval(matrix.keep_history), now);
}

void try_to_collect(const Project& project, const store::Remote& remote,
                    const store::RemoteGcRequest& request) {
  try {
    if (is_collection_due(project.matrix, remote, request)) {
      const Collected collected = collect(project, remote, request);
      log::debug("removed {} from {}", format_size(collected.store.bytes + collected.history.bytes),
                 remote.address());
    }
  } catch (const std::runtime_error& error) {
    log::warning("old records were not removed from {}: {}", remote.address(), error.what());
  }
}

const store::Remote& require_collectable_remote(const store::Store& store) {
  const store::Remote* remote = store.options().remote.get();
  if (!remote) {
    throw UserError(
        "there is no remote to collect: the store is 'github', which expires by itself");
  }
  if (!remote->can_list()) {
    throw UserError(
        "{} is a web server, which can be neither listed nor written; set CI_DRIVER_STORE to the "
        "bucket or folder behind it",
        remote->address());
  }
  if (!remote->is_writable()) {
    throw UserError(
        "{} cannot be written without keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        remote->address());
  }
  if (!store.with_remote([](const store::Remote& /*present*/) {})) {
    throw InfraError("{} cannot be collected, as it is not there", remote->address());
  }
  return *remote;
}

}  // namespace

Duration record_age(const matrix::Matrix& matrix) {
  // A run may fetch a pass some time after its plan found it, and a failure voids a pass that ended
  // a little later. So records outlive `reuse-for`.
  return std::max(matrix.keep_history, matrix.reuse_for + store::gc_interval(matrix.reuse_for));
}

Collected collect_remote(const Project& project, std::optional<std::uint64_t> size) {
  const store::Store& store = project.services.store;
  store::RemoteGcRequest request{.project = project.matrix.id,
                                 .max_age = record_age(project.matrix),
                                 .size = size,
                                 .shows_progress = store.options().shows_progress};
  if (!may_collect_all_scopes(project)) {
    request.only_scope = store.options().scopes.own;
  }
  return collect(project, require_collectable_remote(store), request);
}

history::Collected collect_local_history(const Project& project) {
  return history::collect_here(history_sources(project),
                               history_reach(may_collect_all_scopes(project)));
}

void collect_remote_if_due(const Project& project, GcOccasion occasion) {
  const store::Store::Options& options = project.services.store.options();
  const auto request = request_on(occasion, project.matrix, options.scopes);
  if (!request || !options.remote || !options.remote->can_list() ||
      !options.remote->is_writable()) {
    return;
  }
  try {
    const Deadline deadline(request->time_limit.value_or(Duration()) * 2, "it takes too long");
    throw_if_interrupted();
    project.services.store.with_remote(
        [&](const store::Remote& remote) { try_to_collect(project, remote, *request); });
  } catch (const Interrupted& interruption) {
    log::debug("old records are left to a later run: {}", interruption.what());
  }
}

}  // namespace ci_driver::app
