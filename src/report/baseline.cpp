#include "ci_driver/report/baseline.hpp"

#include <algorithm>

namespace ci_driver::report {
namespace {

const results::ResultFolder* result_for_baseline(const Row& row, const results::Baseline* earlier) {
  if (row.stored && !row.stored->result.partial &&
      row.stored->result.status <= results::Status::failed) {
    return &*row.stored;
  }
  if (!earlier) {
    return nullptr;
  }
  const auto old = std::ranges::find_if(earlier->results, [&](const results::ResultFolder& stored) {
    return stored.result.cell == row.cell.id;
  });
  return old == earlier->results.end() ? nullptr : &*old;
}

}  // namespace

results::Baseline next_baseline(const Verdict& verdict, std::uint64_t run,
                                const results::Baseline* earlier) {
  results::Baseline baseline{verdict.commit, run, {}};
  for (const Row& row : verdict.rows) {
    if (const results::ResultFolder* kept = result_for_baseline(row, earlier)) {
      baseline.results.push_back(*kept);
    }
  }
  return baseline;
}

}  // namespace ci_driver::report
