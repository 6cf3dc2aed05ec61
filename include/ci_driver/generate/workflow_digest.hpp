#pragma once

#include "ci_driver/generate/workflows.hpp"

namespace ci_driver::generate {

/// Hashes everything in a matrix that its workflows depend on, except the actions' pins. Unlike the
/// files' text, the digest stays the same when ci-driver is upgraded, so an upgrade fails no plan.
/// What only adds a refine job is left out too, since plans are carried out without one.
[[nodiscard]] std::string workflow_digest(const matrix::Matrix& matrix);

/// Whether a generated `ID.yml` can still carry out the matrix's plans.
[[nodiscard]] bool is_compatible(const File& main_workflow, const matrix::Matrix& matrix);

}  // namespace ci_driver::generate
