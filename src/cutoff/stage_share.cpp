#include "ci_driver/cutoff/stage_share.hpp"

namespace ci_driver::cutoff {

using Kind = results::TestPass::Kind;

results::TestCase carried_case(const std::string& name, const results::TestPass& pass) {
  return {
      .name = name,
      .outcome = pass.kind == Kind::passed ? results::Outcome::reused : results::Outcome::skipped,
      .seconds = pass.seconds,
      .message = pass.message,
      .skip = pass.kind == Kind::expected_failure ? results::Skip::expected_failure
                                                  : results::Skip::on_purpose,
      .is_carried = true};
}

void carry(const std::string& name, const results::TestPass& pass, Narrowing narrowing,
           results::StageResult& stage) {
  stage.cases.push_back(carried_case(name, pass));
  if (narrowing == Narrowing::items) {
    stage.cases.back().item = name;
  }
  for (results::Metric metric : pass.metrics) {
    metric.is_carried = true;
    stage.metrics.push_back(std::move(metric));
  }
}

results::StageResult settled_stage(const StageShare& share) {
  results::StageResult stage{.name = "",
                             .status = results::Status::passed,
                             .reason = "all its tests are reused",
                             .not_measured = share.measures};
  for (const auto& [name, pass] : share.reusable) {
    if (share.mine.contains(name) || share.unlisted.contains(name)) {
      carry(name, pass, share.narrowing, stage);
    }
  }
  return stage;
}

}  // namespace ci_driver::cutoff
