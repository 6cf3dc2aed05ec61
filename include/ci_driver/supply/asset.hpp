#pragma once

#include "ci_driver/matrix/matrix.hpp"
#include "ci_driver/supply/services.hpp"

namespace ci_driver::supply {

/// Puts an asset at its path in the workspace: from the store, a local copy or its URLs, in that
/// order. Throws a Mistake if every source has other bytes than its digest says, and a Fault if one
/// cannot be reached. There is no loan if the store cannot take it.
[[nodiscard]] std::optional<store::Loan> fetch_asset(const Services& services,
                                                     const matrix::Asset& asset,
                                                     const fs::path& workspace);

}  // namespace ci_driver::supply
