#include "ci_driver/matrix/free_text.hpp"

#include "ci_driver/matrix/workflow_names.hpp"

namespace ci_driver::matrix {
namespace {

TextOrigin origin_in_github(const Strings& path) {
  const bool is_in_event = path.size() > 1 && path[1] == "event";
  if (is_in_event) {
    const bool is_input = path.size() > 2 && has(Strings{"inputs", "client_payload"}, path[2]);
    const Strings ids{"number", "id", "sha", "head_sha", "base_sha", "before", "after", "draft"};
    return !is_input && has(ids, path.back()) ? TextOrigin::matrix : TextOrigin::outsider;
  }
  if (path.size() == 1 || path[1] == "head_ref") {
    return TextOrigin::outsider;
  }
  const Strings names{"ref", "ref_name", "base_ref", "actor", "triggering_actor", "workflow_ref"};
  return has(names, path[1]) ? TextOrigin::run : TextOrigin::matrix;
}

/// Only the first `count` of the matrix's `values` are looked at, so that a cycle cannot recur.
TextOrigin origin_among(const Matrix& matrix, const expr::Reference& reference, std::size_t count) {
  const std::string root = lower_ascii(reference.root().name);
  if (root == "params") {
    return std::ranges::any_of(matrix.params,
                               [&](const Param& param) {
                                 return param.is_free_text() && reference.covers(param.name);
                               })
               ? TextOrigin::outsider
               : TextOrigin::matrix;
  }
  for (std::size_t i = 0; root == "values" && i < count; ++i) {
    if (!reference.covers(matrix.values[i].name)) {
      continue;
    }
    for (const expr::Reference& inner : matrix.values[i].value.value.carried()) {
      if (origin_among(matrix, inner, i) != TextOrigin::matrix) {
        return TextOrigin::outsider;  // It may be mixed with the author's words.
      }
    }
  }
  return origin_by_name(reference);
}

bool is_foreign_by_name(const expr::Reference& reference) {
  return origin_by_name(reference) != TextOrigin::matrix;
}

}  // namespace

TextOrigin origin_by_name(const expr::Reference& reference) {
  const Strings path = reference.lower_path();
  if (path[0] == "github") {
    return origin_in_github(path);
  }
  if (path[0] == "pr") {
    return path.size() > 1 && has(Strings{"draft", "fork"}, path[1]) ? TextOrigin::matrix
                                                                     : TextOrigin::outsider;
  }
  const bool has_outputs = path[0] == "steps" || path[0] == "needs";
  return has_outputs && (path.size() < 3 || path[2] == "outputs") ? TextOrigin::run
                                                                  : TextOrigin::matrix;
}

TextOrigin origin_in_workflow(const expr::Reference& reference) {
  const Strings path = reference.lower_path();
  const bool is_of_stages = path[0] == "steps" && (path.size() == 1 || path[1] == "ci-driver");
  const bool is_of_need = job_named_in_steps(reference) && NeedRead::of(reference);
  return is_of_stages || is_of_need || path[0] == "github" ? origin_by_name(reference)
                                                           : TextOrigin::matrix;
}

TextOrigin origin_of(const Matrix& matrix, const expr::Reference& reference) {
  return origin_among(matrix, reference, matrix.values.size());
}

bool gives_foreign_text(const expr::Expression& expression) {
  return std::ranges::any_of(expression.carried(), is_foreign_by_name);
}

bool gives_foreign_text(const LocatedTemplate& text) {
  return std::ranges::any_of(text.value.carried(), is_foreign_by_name);
}

}  // namespace ci_driver::matrix
