#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ci_driver/results/result.hpp"

namespace ci_driver::results {

/// The latest result of each cell on a branch. A report compares its failures, metrics, times and
/// coverage with these.
struct Baseline {
  std::string commit;
  std::uint64_t run = 0;
  std::vector<ResultFolder> results;
};

}  // namespace ci_driver::results
