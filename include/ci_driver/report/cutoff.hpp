#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ci_driver/report/verdict.hpp"
#include "ci_driver/results/savings.hpp"

namespace ci_driver::report {

/// A test or a cell that failed, and that a pull request would have left out.
struct Miss {
  std::size_t row;
  std::string stage_id = {};  ///< This and `test` are empty for a whole cell.
  std::string test = {};
};

/// What early cutoff did in this run. A cell that the plan reuses has no part in it.
struct CutoffFindings {
  std::size_t tests_run = 0;
  std::size_t tests_reused = 0;
  std::vector<std::size_t> cut_off = {};  ///< Positions in the verdict, as in `unreproducible`.
  double gpu_seconds_saved = 0;
  results::MissRate miss_rate = {};
  std::vector<Miss> misses = {};
  std::vector<std::size_t> unreproducible = {};
};

/// Whether the row is reused for what its needs made in this run, and not by the plan.
[[nodiscard]] bool is_cut_off(const Row& row);

[[nodiscard]] CutoffFindings examine_cutoff(const Verdict& verdict);

/// "3 tests run, 61 reused; 2 cells cut off; 7.5 GPU minutes saved". Empty if nothing was left out.
[[nodiscard]] std::string describe_savings(const CutoffFindings& findings);

}  // namespace ci_driver::report
