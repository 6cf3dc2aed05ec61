#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "ci_driver/facts/gather.hpp"
#include "ci_driver/history/passes.hpp"
#include "ci_driver/inputs/services.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::facts {

/// A plan, with what it was decided from.
struct Planning {
  Snapshot snapshot;
  plan::Facts facts = {};
  std::map<std::string, history::PassAnswer> pass_answers = {};  ///< By cell, if it was asked for.
  plan::Plan plan = {};
};

/// Gathers the facts and plans twice. The first plan is a draft, which gives the fingerprints to
/// look up in the stores. The second uses the stores' answers. The cells of `selection` run
/// whatever has changed.
[[nodiscard]] Planning plan_with_stores(const matrix::Matrix& matrix, const Sources& sources,
                                        const inputs::Services& services,
                                        const history::Passes& passes,
                                        const std::vector<std::size_t>& selection);

/// Asks for the pass of a cell, by its fingerprint or its second key.
[[nodiscard]] history::PassQuery pass_query_of(const matrix::Matrix& matrix,
                                               const matrix::Cell& cell,
                                               const std::string& fingerprint);

/// Plans in one pass, and gathers only what the keys of caches depend on.
[[nodiscard]] plan::Plan plan_for_keys(const matrix::Matrix& matrix, const Sources& sources,
                                       const inputs::Services& services);

}  // namespace ci_driver::facts
