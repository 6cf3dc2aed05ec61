#pragma once

#include <vector>

#include "ci_driver/history/passes.hpp"
#include "ci_driver/report/verdict.hpp"
#include "ci_driver/run/schedule.hpp"

namespace ci_driver::app {

/// The verdict on the cells of one call of `run`, with a row for each of them and for no other.
[[nodiscard]] report::Verdict judge_scheduled(const history::Passes& passes,
                                              const run::Schedule& schedule,
                                              std::vector<results::ResultFolder> results);

}  // namespace ci_driver::app
