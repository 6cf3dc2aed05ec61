#pragma once

#include "jobs.hpp"

namespace ci_driver::importer {

/// Takes a `dorny/paths-filter` step out of the job, if areas can do its work, and says whether it
/// did. Its filters go to `areas`, and whatever read its outputs then reads `touched`.
[[nodiscard]] bool replace_paths_filter(Job& job, std::map<std::string, Strings>& areas);

}  // namespace ci_driver::importer
