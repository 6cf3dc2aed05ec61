#pragma once

#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/report/verdict.hpp"

namespace ci_driver::report {

inline constexpr const char* k_baseline_record = "baseline";

/// How the cells last stood on a branch: their failures, metrics, times and coverage.
struct Baseline {
  std::string commit;
  std::uint64_t run = 0;
  std::vector<results::ResultFolder> results;
};

/// Writes the verdict's results, without the tests that passed. A cell that has none, or met a
/// fault, keeps the one in `earlier`.
void write_baseline(const Verdict& verdict, std::uint64_t run, const Baseline* earlier,
                    const fs::path& folder);
/// Throws a UserError.
[[nodiscard]] Baseline read_baseline(const fs::path& folder);

}  // namespace ci_driver::report
