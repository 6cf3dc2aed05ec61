#include "ci_driver/run/footprint.hpp"

#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/resolve.hpp"
#include "ci_driver/run/reservation.hpp"

namespace ci_driver::run {
namespace {

/// The reports that a cell's stages write outside its own folders.
Strings reports_of(const matrix::Matrix& matrix, const matrix::Cell& cell,
                   const matrix::EvalContext& eval_context) {
  const expr::Context context = full_context(matrix, cell, eval_context);
  Strings paths;
  for (matrix::ResolvedStep& step : resolve(matrix, cell, context).steps) {
    for (matrix::ResolvedCommand& command : step.commands) {
      matrix::Invocation& invocation = command.invocation;
      std::ranges::move(invocation.coverage, std::back_inserter(invocation.junit));
      for (const std::string& report : invocation.junit) {
        const fs::path path =
            report.starts_with('<') ? fs::path(report) : fs::path(invocation.dir) / report;
        const std::string relative = replace_all(path.native(), eval_context.workspace + "/", "");
        if (!relative.starts_with('<')) {
          add_unique(paths, fs::path(relative).lexically_normal().string());
        }
      }
    }
  }
  return paths;
}

}  // namespace

Footprint::Footprint(const matrix::Matrix& matrix, const plan::Plan& plan, std::size_t cell) {
  std::vector<std::size_t> makers = matrix.cells[cell].needs();
  makers.push_back(cell);
  for (const std::size_t maker : makers) {
    for (const std::string& path : matrix.cells[maker].products()) {
      m_claims.push_back({path, maker});
    }
  }
  for (const std::string& path : reports_of(matrix, matrix.cells[cell], plan.eval_context())) {
    m_claims.push_back({path, cell});
  }
}

Strings Footprint::paths() const {
  Strings paths;
  std::ranges::transform(m_claims, std::back_inserter(paths), &Claim::path);
  return paths;
}

bool Footprint::collides_with(const Footprint& other) const {
  return std::ranges::any_of(m_claims, [&](const Claim& mine) {
    return std::ranges::any_of(other.m_claims, [&](const Claim& theirs) {
      return mine.maker != theirs.maker && may_overlap(mine.path, theirs.path);
    });
  });
}

}  // namespace ci_driver::run
