#pragma once

#include "composition.hpp"

namespace ci_driver::importer {

/// Which of the workflows that were read can be deleted, given what became of the import's `jobs`.
[[nodiscard]] std::vector<OldFile> account_for_files(const Import& import,
                                                     const Composition& composition,
                                                     const Workflows& workflows);

}  // namespace ci_driver::importer
