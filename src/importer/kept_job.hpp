#pragma once

#include "draft.hpp"

namespace ci_driver::importer {

/// Writes a job that is kept whole as a reusable workflow. The conversion's `workflow` key is left
/// for the caller to fill. The jobs that follow this one must have been converted.
[[nodiscard]] Conversion convert_to_call(const Job& job, Draft& draft);

}  // namespace ci_driver::importer
