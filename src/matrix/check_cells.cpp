#include <map>

#include "ci_driver/matrix/named_files.hpp"
#include "ci_driver/matrix/step.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

constexpr std::array k_all_tiers{Tier::presubmit, Tier::postsubmit, Tier::nightly};

bool ever_has_work(const Matrix& matrix, const Cell& cell) {
  bool works = cell.job->is_workflow_call();
  for (const Tier tier : k_all_tiers) {
    expr::Context context = full_context(matrix, cell, {tier, names_of(matrix.areas)});
    context.unknown.emplace_back("changed");
    works |= std::ranges::any_of(steps_of(matrix, cell),
                                 [&](const Step& step) { return step.applies(context); });
  }
  return works;
}

}  // namespace

void check_cells(const Matrix& matrix, Diagnostics& diagnostics) {
  std::map<std::string, bool> works;
  NamedByScript scripts;
  for (const Cell& cell : matrix.cells) {
    try {
      works[cell.job->name] |= ever_has_work(matrix, cell);
      // Finding these evaluates every command, which is a check of its own.
      for (const Tier tier : k_all_tiers) {
        std::ignore = named_files(matrix, cell, tier, scripts);
      }
    } catch (const UserError& error) {
      works[cell.job->name] = true;
      diagnostics.error(cell.job->span,
                        fmt::format("'{}' cannot be evaluated: {}", cell.job->name, error.what()));
    }
  }
  for (const Cell& cell : matrix.cells) {
    if (!works[cell.job->name]) {
      diagnostics.warning(cell.job->span,
                          fmt::format("no stage of '{}' ever applies", cell.job->name),
                          "look at each 'if'");
    }
  }
}

}  // namespace ci_driver::matrix
