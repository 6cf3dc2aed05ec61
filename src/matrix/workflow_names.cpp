#include "ci_driver/matrix/workflow_names.hpp"

#include "ci_driver/base/find_files.hpp"

namespace ci_driver::matrix {

std::string workflow_file(const Matrix& matrix, const std::string& part) {
  return matrix.id + (part.empty() ? "" : "-") + part + ".yml";
}

std::string caller_id(const Job& job) {
  const std::string word = replace_all(
      job.is_workflow_call() ? job.name : job.name + "-" + job.platform->name, ".", "_");
  const bool is_usable =
      !word.empty() && is_letter(word.front()) && !has(Strings{"plan", "gate"}, lower_ascii(word));
  return is_usable ? word : "job-" + word;
}

std::string cell_job_name(const CellId& cell) {
  const std::string variant = cell.variant();
  return variant.empty() ? "run" : variant;
}

std::string gate_name(const Matrix& matrix) {
  return matrix.id + "-gate";
}

std::string plan_artifact(const Matrix& matrix) {
  return matrix.id + "-plan";
}

std::string outputs_artifact(const Matrix& matrix, const Cell& cell) {
  return matrix.id + "-outputs-" + slug(cell.id);
}

std::string cache_staging_path(const Job& cache) {
  return fs::path(k_state_folder) / "handover" / cache.name;
}

}  // namespace ci_driver::matrix
