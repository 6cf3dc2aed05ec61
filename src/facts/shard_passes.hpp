#pragma once

#include "ci_driver/history/records.hpp"
#include "ci_driver/plan/facts.hpp"

namespace ci_driver::facts {

/// Takes out of `facts.cached_passes` the shards of each job that all passed, but together did not
/// run all its tests, or whose results can no longer be had to show it. Such a job runs again.
void drop_incomplete_shards(const matrix::Matrix& matrix, const history::Records& records,
                            const plan::Plan& draft, plan::Facts& facts);

}  // namespace ci_driver::facts
