#pragma once

#include "ci_driver/report/verdict.hpp"
#include "ci_driver/results/baseline.hpp"

namespace ci_driver::report {

/// The baseline that this verdict leaves for later reports. A cell with no whole result that passed
/// or failed keeps its result from `earlier`. One that reused tests keeps from there the coverage
/// and the metrics that it did not measure itself.
[[nodiscard]] results::Baseline next_baseline(const Verdict& verdict, std::uint64_t run,
                                              const results::Baseline* earlier);

}  // namespace ci_driver::report
