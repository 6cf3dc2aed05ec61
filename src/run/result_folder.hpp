#pragma once

#include "ci_driver/results/result.hpp"
#include "ci_driver/run/secrets.hpp"

namespace ci_driver::run {

/// Takes the secrets out of `result`, and out of the files in its folder, and renames those whose
/// names upload-artifact refuses. A file that cannot be cleaned is removed. No signal ends it
/// early. Returns a notice for each thing that the user would miss.
[[nodiscard]] Strings prepare_for_upload(results::Result& result, const fs::path& folder,
                                         const Secrets& secrets);

}  // namespace ci_driver::run
