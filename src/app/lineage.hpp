#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/results/learnt_record.hpp"

namespace ci_driver::app {

/// The lineage of the commit that is checked out now, or an empty one. Threads may share it.
[[nodiscard]] results::Lineage lineage_of(const fs::path& workspace);

}  // namespace ci_driver::app
