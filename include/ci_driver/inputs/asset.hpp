#pragma once

#include "ci_driver/inputs/services.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::inputs {

/// Puts a file asset at its path in the workspace: from the store, a local copy or its URLs, in
/// that order. Throws a UserError if every source has other bytes than its digest says, and an
/// InfraError if one cannot be reached. Returns nothing if the store could not take it.
[[nodiscard]] std::optional<store::RestoredTree> fetch_asset(const Services& services,
                                                             const matrix::Asset& asset,
                                                             const fs::path& workspace);

}  // namespace ci_driver::inputs
