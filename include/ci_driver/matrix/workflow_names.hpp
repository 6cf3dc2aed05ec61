#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/matrix/matrix.hpp"

// The names in the generated workflows. The code that writes the workflows and the code that runs
// in them must agree on these, also with the workflows that an earlier version wrote.
namespace ci_driver::matrix {

/// `ID.yml`, or `ID-PART.yml`.
[[nodiscard]] std::string workflow_file(const Matrix& matrix, const std::string& part = "");

/// The id of the main workflow's job that runs `job`.
[[nodiscard]] std::string caller_id(const Job& job);

/// The name of the job that runs one cell, in the workflow that its caller calls.
[[nodiscard]] std::string cell_job_name(const CellId& cell);

/// The name of the gate's job, and so of the check that a branch requires.
[[nodiscard]] std::string gate_name(const Matrix& matrix);

/// The artifact that carries the plan.
[[nodiscard]] std::string plan_artifact(const Matrix& matrix);

/// The id of the matrix whose plan an artifact carries. Nothing if it is not named like a plan.
[[nodiscard]] std::optional<std::string> parse_plan_artifact(std::string_view name);

/// The parts of `ID-result-SLUG-ATTEMPT`, the artifact that carries a cell's result and logs.
struct ResultArtifactName {
  std::string slug;       ///< Of the cell.
  std::uint64_t attempt;  ///< Of the workflow run.
};

/// Returns nothing if the artifact is not named like a result of this matrix.
[[nodiscard]] std::optional<ResultArtifactName> parse_result_artifact(const Matrix& matrix,
                                                                      std::string_view name);

/// The artifact that carries a cell's outputs.
[[nodiscard]] std::string outputs_artifact(const Matrix& matrix, const Cell& cell);

/// The folder, below the workspace, that GitHub's own cache saves and restores for a cache.
[[nodiscard]] std::string cache_staging_path(const Job& cache);

}  // namespace ci_driver::matrix
