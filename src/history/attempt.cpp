#include "ci_driver/history/attempt.hpp"

#include "layout.hpp"

namespace ci_driver::history {

std::string Attempt::id() const {
  constexpr std::size_t digits = 10;
  return std::string(digest_in_name(record).substr(0, digits));
}

Attempt attempt_of(const results::Result& result) {
  return {.cell = result.cell,
          .status = result.status,
          .reason = result.reason,
          .partial = result.partial,
          .fingerprint = {.digest = result.later_fingerprint().value_or("")},
          .run_attempt = result.attempt,
          .runner = result.host,
          .devices = result.devices,
          .started = result.started,
          .seconds = result.seconds,
          .tests = result.tests,
          .miss_rate = miss_rate_of(result),
          .has_carried_work = results::has_carried_work(result),
          .seconds_saved = seconds_saved(result),
          .seconds_spareable = seconds_spareable(result)};
}

}  // namespace ci_driver::history
