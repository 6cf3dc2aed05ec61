#pragma once

#include <optional>
#include <string>

#include "ci_driver/process/command.hpp"
#include "command_tests.hpp"
#include "diagnosis.hpp"

namespace ci_driver::run {

/// One try of a command that has just ended.
struct EndedTry {
  const Task& task;
  const process::Outcome& outcome;
  const Trace& trace;
  Diagnosis diagnosis;
};

[[nodiscard]] bool has_quarantined_failure(const Task& task, const process::Outcome& outcome,
                                           const CommandTests& tests);

/// Why the quarantine excuses nothing in this try, if it did not end in order.
[[nodiscard]] std::optional<std::string> why_inexcusable(const EndedTry& ended,
                                                         const CommandTests& tests);

/// Whether the log of an item that has no report of its own shows nothing worse than failed tests.
[[nodiscard]] bool has_ended_in_order(const Trace& trace, const Diagnosis& diagnosis);

/// Marks the quarantined tests that failed, and passes the stage if they are all that did.
void excuse_failures(const EndedTry& ended, CommandTests& tests, results::StageResult& stage);

}  // namespace ci_driver::run
