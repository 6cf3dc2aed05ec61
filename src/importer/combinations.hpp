#pragma once

#include "nodes.hpp"

// A job's `strategy.matrix`.
namespace ci_driver::importer {

/// The values of one job of a matrix. A member of a map has a name of its own: `config.os`.
using Combination = Node;

/// The combinations that GitHub makes; one with no values if there is no matrix. Throws an Inexact
/// if only a run can tell them.
[[nodiscard]] std::vector<Combination> combinations_of(const Node& matrix);

/// A rule that gives `matrix` the values of a combination.
[[nodiscard]] Term::Rule values_of(const Combination& combination);

/// The name under which the combinations have what `reference` reads, or an empty text if none has
/// it. Throws an Inexact if it reads a whole map.
[[nodiscard]] std::string key_of(const Term& reference, const std::vector<Combination>& all);

/// `key` as a matrix of ci-driver can spell it.
[[nodiscard]] std::string axis_name(const std::string& key, const std::vector<Combination>& all);

/// A job's `matrix` that makes just these combinations, whose keys are those of `axis_name`. It has
/// axes if it can, and else `include`. Null if the combinations have no values.
[[nodiscard]] Node matrix_of(const std::vector<Combination>& all);

}  // namespace ci_driver::importer
