#pragma once

#include "ci_driver/history/passes.hpp"

namespace ci_driver::history {

/// Checks each job whose shards all have a pass in `answers`. If together they did not run all its
/// tests, or their results can no longer show it, their answers become `incomplete_shards`.
void reject_incomplete_shards(const Passes& passes, const std::vector<PassQuery>& queries,
                              std::vector<PassAnswer>& answers);

}  // namespace ci_driver::history
