#pragma once

#include <cstddef>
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

/// The job that `needs.JOB` may stand for in the `with` of a `workflow:` job. Nothing for another
/// reference, or for an output of the main workflow's own job `plan`.
[[nodiscard]] std::optional<std::string> job_named_in_call(const expr::Reference& reference);

/// The same in `setup` and `after`, where the job `plan` is that of a platform's workflow.
[[nodiscard]] std::optional<std::string> job_named_in_steps(const expr::Reference& reference);

/// The input of a platform's workflow that carries a cell's `needs_in_steps`, as a JSON object.
inline constexpr const char* k_needed_input = "needed";

/// The output of a platform's workflow that carries one of a cell's `values_for_calls`.
[[nodiscard]] std::string value_output(const std::string& name);

/// The output of a platform's workflow that is set unless its cells ended as skipped.
inline constexpr const char* k_ran_output = "ran";

/// The output of the step `ci-driver run` behind that output of a platform's workflow.
[[nodiscard]] std::string run_step_output(const std::string& output);

/// The id of one of the main workflow's jobs that run `ci-driver refine`. No caller has such an id.
[[nodiscard]] std::string refine_job_id(std::size_t number);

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

  /// Whether it is a refine job's, with a folder for each cell that was cut off.
  [[nodiscard]] bool is_of_refine_job() const;
};

/// What stands for the slug in the name of a refine job's results. No cell has such a slug.
[[nodiscard]] std::string refine_slug(std::size_t number);

/// Returns nothing if the artifact is not named like a result of this matrix.
[[nodiscard]] std::optional<ResultArtifactName> parse_result_artifact(const Matrix& matrix,
                                                                      std::string_view name);

/// The artifact that carries a cell's outputs.
[[nodiscard]] std::string outputs_artifact(const Matrix& matrix, const Cell& cell);

/// What stands for the slug in the name of the outputs of a caller's cells that were cut off.
[[nodiscard]] std::string cut_off_giver(const std::string& caller);

/// A piece of an artifact pattern that matches each of `names`, of which there is at least one.
[[nodiscard]] std::string any_name_of(const Strings& names);

/// The folder, below the workspace, that GitHub's own cache saves and restores for a cache.
[[nodiscard]] std::string cache_staging_path(const Job& cache);

}  // namespace ci_driver::matrix
