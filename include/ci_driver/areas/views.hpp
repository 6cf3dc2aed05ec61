#pragma once

#include <cstddef>
#include <string>

#include "ci_driver/areas/proposal.hpp"
#include "ci_driver/plan/replay.hpp"

namespace ci_driver::areas {

/// What past commits would have run, under the present matrix and the proposed one.
struct Saving {
  std::string range = {};  ///< As `replay` takes it.
  std::size_t commits = 0;
  plan::Replay::Total before = {};
  plan::Replay::Total after = {};
};

/// The keys to paste into the matrix. All else is in comments.
[[nodiscard]] std::string to_yaml(const Proposal& proposal, const Saving& saving);
[[nodiscard]] std::string to_json(const Proposal& proposal, const Saving& saving);

}  // namespace ci_driver::areas
