#include "ci_driver/matrix/job.hpp"

namespace ci_driver::matrix {

Strings PathList::texts() const {
  Strings all;
  std::ranges::transform(patterns, std::back_inserter(all), &Pattern::text);
  return all;
}
namespace {

/// The job's keys of one kind, or their defaults if it is of another.
template <typename Kind>
const Kind& keys_or_defaults(const Job& job) {
  static const Kind defaults;
  const Kind* keys = std::get_if<Kind>(&job.kind);
  return keys ? *keys : defaults;
}

}  // namespace

const std::vector<Named<expr::Array>>& Job::axes() const {
  return keys_or_defaults<StageJob>(*this).axes;
}

const std::vector<StringMap>& Job::excluded() const {
  return keys_or_defaults<StageJob>(*this).excluded;
}

const std::vector<Located<expr::Object>>& Job::included() const {
  return keys_or_defaults<StageJob>(*this).included;
}

const LocatedTemplates& Job::outputs() const {
  return keys_or_defaults<StageJob>(*this).outputs;
}

const std::string& Job::environment() const {
  return keys_or_defaults<StageJob>(*this).environment;
}

const ActionSteps& Job::after() const {
  return keys_or_defaults<StageJob>(*this).after;
}

const yaml::Node& Job::with() const {
  return keys_or_defaults<WorkflowCall>(*this).with;
}

bool Job::reuses_on(Tier tier) const {
  const auto* keys = std::get_if<StageJob>(&kind);
  return keys && has(keys->reuse, tier) && !handles_failure();
}

bool Job::is_ever_reused() const {
  const auto* keys = std::get_if<StageJob>(&kind);
  return keys && !keys->reuse.empty() && !handles_failure();
}

std::string Job::id() const {
  return is_workflow_call() ? name : name + "@" + platform->name;
}

Strings permission_scopes() {
  return words(
      "actions artifact-metadata attestations checks contents deployments discussions id-token "
      "issues models packages pages pull-requests security-events statuses");
}

}  // namespace ci_driver::matrix
