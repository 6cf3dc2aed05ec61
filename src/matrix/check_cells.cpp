#include <map>

#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/matrix/named_files.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {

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
