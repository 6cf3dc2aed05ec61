#include "ci_driver/facts/earlier_plan.hpp"

#include <fmt/core.h>

namespace ci_driver::facts {

plan::Plan fetch_plan(const github::Rest& rest, const github::Artifact& artifact) {
  constexpr std::size_t largest = 256 * k_mebibyte;
  const std::string what = fmt::format("the plan of run {}", artifact.run);
  const auto bytes = read_artifact_file(rest, artifact, "plan.json", largest);
  if (!bytes) {
    throw UserError("{} has no plan.json", what);
  }
  return plan::plan_from_json(*bytes, what);
}

std::set<std::string> work_planned_by(const github::Rest& rest, const github::Artifact& artifact) {
  const plan::Plan earlier = fetch_plan(rest, artifact);
  if (earlier.repeats) {  // A run that repeats a verdict starts none of its cells.
    return {};
  }
  std::set<std::string> work;
  for (const plan::PlannedCell& cell : earlier.cells) {
    if (cell.action == plan::Action::run && cell.fingerprint) {
      work.insert(*cell.fingerprint);
      if (!cell.may_cut_off) {
        work.insert(cell.id);
      }
    }
  }
  return work;
}

}  // namespace ci_driver::facts
