#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/areas/evidence.hpp"
#include "ci_driver/plan/input_sets.hpp"

namespace ci_driver::areas {

/// A list of patterns, or of the names of areas.
struct NamedList {
  std::string name;
  Strings items;
};

struct ProposedJob {
  std::string name;
  /// Why it keeps all that it reads today. Empty if its areas are made from what it opened.
  std::string doubt;
  /// The new areas that it reads. They replace its own, unless there is a `doubt`.
  Strings new_areas = {};
  // These two are what to write in the matrix.
  std::optional<Strings> areas = {};
  std::vector<NamedList> overrides = {};  ///< For each entry of `platforms` that has `areas`.
};

struct Proposal {
  std::vector<NamedList> areas = {};  ///< All of them: those that stay, and then the new ones.
  Strings ignore = {};                ///< Today's patterns, and then the new ones.
  std::vector<ProposedJob> jobs = {};
  std::vector<NamedList> keys = {};  ///< The whole `key` of each cache that needs a longer one.
};

/// Every job reads at least what it opened, and a job with a `doubt` also all that it reads today.
/// `input_sets` are those of `matrix`, in which nothing may be learnt.
[[nodiscard]] Proposal propose(const matrix::Matrix& matrix, plan::InputSets& input_sets,
                               const std::vector<Evidence>& evidence, const Tree& tree);

/// The matrix as it is once the proposal has been pasted into it.
[[nodiscard]] matrix::Matrix with_proposal(matrix::Matrix matrix, const Proposal& proposal);

}  // namespace ci_driver::areas
