#pragma once

#include "composition.hpp"

namespace ci_driver::importer {

/// Every job of the workflows that were read, but those that only a kept job calls. `left` has why
/// some files were not imported.
[[nodiscard]] std::vector<OldJob> account_for_jobs(const Composition& composition,
                                                   const Workflows& workflows,
                                                   const StringMap& left);

}  // namespace ci_driver::importer
