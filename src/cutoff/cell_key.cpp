#include "ci_driver/cutoff/cell_key.hpp"

#include <algorithm>

#include "ci_driver/base/hash.hpp"

namespace ci_driver::cutoff {

bool has_second_key(const matrix::Matrix& matrix, const matrix::Cell& cell) {
  return cell.reuses_tests || std::ranges::any_of(cell.needs(), [&](std::size_t need) {
           return matrix.cells[need].has_outputs();
         });
}

std::string digest_of_values(const results::Result& need) {
  Hasher hash;
  for (const auto& [name, value] : need.outputs) {
    hash.add(name, value);
  }
  return hash.hex();
}

std::optional<std::string> cell_key(const plan::Plan& plan, const plan::PlannedCell& cell,
                                    const PassOfNeed& pass_of) {
  if (cell.own_fingerprint.empty()) {
    return std::nullopt;
  }
  Hasher hash;
  hash.add("second key of", cell.own_fingerprint);
  for (const std::string& id : cell.needs) {
    const plan::PlannedCell* need = plan.find(id);
    if (!need || !need->fingerprint) {
      return std::nullopt;
    }
    if (!need->gives_outputs || need->gives_only_values) {
      hash.add("needs", *need->fingerprint);
    }
    if (!need->gives_outputs) {
      continue;
    }
    const results::Result* pass = pass_of(*need);
    if (!pass || pass->outputs_digest.empty()) {
      return std::nullopt;
    }
    hash.add("outputs", pass->outputs_digest).add("values", digest_of_values(*pass));
  }
  return hash.hex();
}

}  // namespace ci_driver::cutoff
