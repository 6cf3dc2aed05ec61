#pragma once

#include "ci_driver/run/runner.hpp"

namespace ci_driver::run {

/// Keeps what a result means for later plans: a clean pass may be reused, and a failure or a flaky
/// pass voids the earlier ones. Where no store can keep it, gives the name for the artifact that
/// must, after the workflow's id.
[[nodiscard]] std::optional<std::string> record(const Run& run, const results::Stored& stored);

/// Whether `record` would keep anything.
[[nodiscard]] bool is_worth_recording(const plan::Plan& plan, const results::Result& result);

}  // namespace ci_driver::run
