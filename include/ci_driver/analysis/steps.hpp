#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ci_driver::analysis {

/// A stretch of measurements between two lasting steps.
struct Plateau {
  std::size_t begin;
  std::size_t end;
  double value;  ///< Their median.
};

struct Plateaus {
  std::vector<Plateau> all;  ///< Oldest first. There is one even for too few measurements.
  double noise = 0;          ///< How far from the last a new measurement may lie by chance.
};

/// Finds the lasting steps among `values`, which are oldest first and not empty.
///
/// A Hampel filter first takes out excursions that are too short to be lasting. PELT (Killick,
/// Fearnhead and Eckley, 2012) then finds the changes in the mean, of the logarithms if all values
/// are positive.
[[nodiscard]] Plateaus find_plateaus(std::span<const double> values);

}  // namespace ci_driver::analysis
