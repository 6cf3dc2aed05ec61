#pragma once

#include <variant>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/core/no_pass.hpp"
#include "ci_driver/history/record_store.hpp"

// The rules for when a pass can still be reused, as pure functions. Machines' clocks differ, so a
// stored pass lists the failures that it came after, and any other failure voids it.
namespace ci_driver::history {

/// All that the stores hold for one fingerprint.
struct FingerprintRecords {
  Records passes;
  Records failures;
  Records markers;
};

/// What a pass must satisfy, besides that nothing has voided it.
struct PassConditions {
  double now;  ///< Seconds since 1970.
  Duration max_age;
  const StringMap& inherited;  ///< The variables that a local pass must have had.
};

/// The newest of `failures` that none of `passes` came after.
[[nodiscard]] std::optional<Record> unanswered_failure(const Records& passes,
                                                       const Records& failures);

/// The newest pass that stands, or why none does.
[[nodiscard]] std::variant<Record, NoPass> standing_pass(FingerprintRecords records,
                                                         const PassConditions& conditions);

/// A `NoPass` that is about this record.
[[nodiscard]] NoPass no_pass(NoPass::Cause cause, const Record& record);

}  // namespace ci_driver::history
