#include "ci_driver/plan/reuse.hpp"

#include "ci_driver/matrix/has_work.hpp"

namespace ci_driver::plan {
namespace {

/// An artifact's digests cannot be seen without a download, so for those the order must do.
bool was_given(const CachedPass& pass, const std::string& need, const CachedPass& needs_pass) {
  const std::string given = value_or(pass.needs, need);
  if (given.empty() || needs_pass.outputs_digest.empty()) {
    return pass.time >= needs_pass.time;
  }
  return given == needs_pass.outputs_digest;
}

}  // namespace

bool passes_on_outputs(const matrix::Matrix& matrix, std::size_t cell,
                       const matrix::EvalContext& eval_context) {
  return matrix.cells[cell].has_outputs() && has_work(matrix, matrix.cells[cell], eval_context);
}

std::vector<std::optional<std::size_t>> find_renewed_needs(
    const matrix::Matrix& matrix, const matrix::EvalContext& eval_context,
    const std::map<std::string, CachedPass>& cached_passes, const std::vector<bool>& runs) {
  std::vector<std::optional<std::size_t>> renewed(matrix.cells.size());
  for (std::size_t i = 0; i < matrix.cells.size(); ++i) {
    const auto pass = cached_passes.find(matrix.cells[i].id);
    if (pass == cached_passes.end()) {
      continue;
    }
    const matrix::Cell& cell = matrix.cells[i];
    for (const std::size_t need : cell.needs()) {
      const auto needs_pass = cached_passes.find(matrix.cells[need].id);
      const bool stands = needs_pass != cached_passes.end() && !runs[need] && !renewed[need] &&
                          was_given(pass->second, needs_pass->first, needs_pass->second);
      // With `if-needs`, the cell would also start after a need that fails this time.
      const bool may_end_otherwise = !cell.job->needs_passes() && runs[need];
      if (may_end_otherwise || (!stands && passes_on_outputs(matrix, need, eval_context))) {
        renewed[i] = need;
        break;
      }
    }
  }
  return renewed;
}

}  // namespace ci_driver::plan
