#include "ci_driver/app/past.hpp"

#include "ci_driver/app/project.hpp"
#include "ci_driver/facts/earlier_plan.hpp"
#include "ci_driver/history/artifact_records.hpp"
#include "ci_driver/history/stored_records.hpp"
#include "ci_driver/run/inherited.hpp"
#include "lineage.hpp"
#include "project_identity.hpp"

namespace ci_driver::app {
namespace {

std::shared_ptr<history::RecentRuns> open_recent_runs(const RunContext& context,
                                                      const matrix::Matrix& matrix,
                                                      const github::Event& event,
                                                      const inputs::Services& services) {
  if (!context.is_workflow_step || !services.rest) {
    return nullptr;
  }
  const Scopes& scopes = services.store.options().scopes;
  const auto& request = event.pull_request;
  return std::make_shared<history::RecentRuns>(history::Workflow{
      .rest = *services.rest,
      .id = matrix.id,
      .scopes = scopes,
      .own_run = context.run_id,
      .own_branch = request ? request->head_branch : scopes.own.substr(scopes.own.find('/') + 1),
      .own_repository = request ? request->head_repository : ""});
}

}  // namespace

Past open_past(const Environment& environment, const Checkout& checkout, const github::Event& event,
               const inputs::Services& services) {
  const matrix::Matrix& matrix = checkout.matrix;
  const RunContext& context = environment.context;
  const auto run = context.is_workflow_step ? std::optional(context.run_id) : std::nullopt;
  history::RecordStores stores{
      .stored = std::make_shared<history::StoredRecords>(services.store, run),
      .artifacts = nullptr,
      .scopes = services.store.options().scopes,
      .context = context};
  const auto recent_runs = open_recent_runs(context, matrix, event, services);
  if (recent_runs) {
    stores.artifacts = std::make_shared<history::ArtifactRecords>(
        recent_runs, facts::work_planned_by, environment.shows_progress);
  }
  StringMap inherited;
  if (context.inherits_user_variables) {
    inherited = run::inherited_variables(matrix, environment.variables);
  }
  const bool is_local = stores.scopes.own == k_local_scope;
  return {{stores, std::move(inherited), matrix.id + " " + matrix.name},
          history::Baselines(stores),
          is_local
              ? history::LearntRecords(stores, matrix.id, project_identity(checkout, environment),
                                       lineage_of(checkout.workspace))
              : history::LearntRecords(stores, matrix.id),
          recent_runs};
}

}  // namespace ci_driver::app
