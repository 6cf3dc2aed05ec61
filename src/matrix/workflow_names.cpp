#include "ci_driver/matrix/workflow_names.hpp"

#include "ci_driver/base/find_files.hpp"

namespace ci_driver::matrix {
namespace {

constexpr std::string_view k_plan_suffix = "-plan";
constexpr std::string_view k_refine_prefix = "refine-";

}  // namespace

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

std::optional<std::string> job_named_in_call(const expr::Reference& reference) {
  const Strings path = reference.lower_path();
  if (path.size() < 2 || path[0] != "needs") {
    return std::nullopt;
  }
  const bool is_of_planner =
      path[1] == "plan" && path.size() > 3 &&
      has(words("cells enabled-jobs going-stale is-pr tier to-refine write-caches"), path[3]);
  return is_of_planner ? std::nullopt : std::optional(reference.path[1].name);
}

std::optional<std::string> job_named_in_steps(const expr::Reference& reference) {
  const Strings path = reference.lower_path();
  if (path.size() < 2 || path[0] != "needs" ||
      path == Strings{"needs", "plan", "outputs", "selected"}) {
    return std::nullopt;
  }
  return reference.path[1].name;
}

std::string value_output(const std::string& name) {
  return "value-" + lower_ascii(name);
}

std::string run_step_output(const std::string& output) {
  return "ci-driver-" + output;
}

std::string refine_job_id(std::size_t number) {
  return "_" + refine_slug(number);
}

std::string cell_job_name(const CellId& cell) {
  const std::string variant = cell.variant();
  return variant.empty() ? "run" : variant;
}

std::string gate_name(const Matrix& matrix) {
  return matrix.id + "-gate";
}

std::string plan_artifact(const Matrix& matrix) {
  return matrix.id + std::string(k_plan_suffix);
}

std::optional<std::string> parse_plan_artifact(std::string_view name) {
  if (!name.ends_with(k_plan_suffix)) {
    return std::nullopt;
  }
  return std::string(name.substr(0, name.size() - k_plan_suffix.size()));
}

bool ResultArtifactName::is_of_refine_job() const {
  return slug.starts_with(k_refine_prefix) && parse_unsigned(slug.substr(k_refine_prefix.size()));
}

std::string refine_slug(std::size_t number) {
  return std::string(k_refine_prefix) + std::to_string(number);
}

std::optional<ResultArtifactName> parse_result_artifact(const Matrix& matrix,
                                                        std::string_view name) {
  const std::string prefix = matrix.id + "-result-";
  if (!name.starts_with(prefix)) {
    return std::nullopt;
  }
  name.remove_prefix(prefix.size());
  const std::size_t dash = name.rfind('-');
  const auto attempt = parse_unsigned(name.substr(dash + 1));
  if (dash == std::string_view::npos || !attempt) {
    return std::nullopt;
  }
  return ResultArtifactName{std::string(name.substr(0, dash)), *attempt};
}

std::string outputs_artifact(const Matrix& matrix, const Cell& cell) {
  return matrix.id + "-outputs-" + slug(cell.id);
}

std::string cut_off_giver(const std::string& caller) {
  return "cut-off-" + caller;
}

std::string any_name_of(const Strings& names) {
  return names.size() == 1 ? names.front() : "{" + join(names, ",") + "}";
}

std::string cache_staging_path(const Job& cache) {
  return fs::path(k_state_folder) / "handover" / cache.name;
}

}  // namespace ci_driver::matrix
