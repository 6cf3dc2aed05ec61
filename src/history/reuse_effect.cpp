#include "ci_driver/history/reuse_effect.hpp"

#include <fmt/core.h>

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/results/outcomes.hpp"

namespace ci_driver::history {

std::optional<std::string> why_not_reusable(const RunCircumstances& circumstances) {
  if (!circumstances.missing_secrets.empty()) {
    return "it ran without the secret " + circumstances.missing_secrets.front();
  }
  if (!circumstances.failed_needs.empty()) {
    return fmt::format("its need {} did not pass", circumstances.failed_needs.front());
  }
  if (!circumstances.narrowed_needs.empty()) {
    return fmt::format("its need {} ran only in part", circumstances.narrowed_needs.front());
  }
  if (circumstances.fingerprint_changed) {
    return "files that it reads changed while it ran; have git ignore what its stages leave behind";
  }
  if (circumstances.rewritten_input) {
    return printable(*circumstances.rewritten_input) + " was written while it ran";
  }
  if (circumstances.unjudged_metric) {
    return fmt::format("its metric {} was not judged", printable(*circumstances.unjudged_metric));
  }
  return std::nullopt;
}

bool is_clean_pass(const results::Result& result) {
  return result.status == results::Status::passed && !result.partial && !shows_a_failure(result);
}

ReuseEffect reuse_effect(const results::Result& result, const RunCircumstances& circumstances) {
  if (circumstances.may_be_on_wrong_machine) {  // There, a failure says as little as a pass.
    return {};
  }
  if (shows_a_failure(result)) {
    return {ReuseEffect::Kind::failure};
  }
  if (!is_clean_pass(result)) {
    return {};
  }
  if (auto why = why_not_reusable(circumstances)) {
    return {ReuseEffect::Kind::none, std::move(why)};
  }
  return {ReuseEffect::Kind::pass};
}

}  // namespace ci_driver::history
