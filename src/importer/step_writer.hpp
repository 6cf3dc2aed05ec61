#pragma once

#include "translator.hpp"

namespace ci_driver::importer {

/// Writes arranged steps as a job's or a cache's `env`, `secrets`, `setup`, `stages` and `after`.
/// The conversion's `guard` must be set, in GitHub's terms. Throws an Inexact.
void write_steps(const Outline& outline, const Steps& steps, Draft& draft, Conversion& conversion);

/// `timeout-minutes`, as a matrix's `timeout`.
[[nodiscard]] Node timeout_of(const Term& minutes);

}  // namespace ci_driver::importer
