#pragma once

#include <optional>

#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::supply {

/// Puts an asset at its path in the workspace, unless it is there and whole. A file of its name in
/// `local_copies` is tried before its URLs. Throws a Mistake if every source has other bytes than
/// its digest says, and a Fault if one cannot be reached.
void fetch_asset(const matrix::Asset& asset, const fs::path& workspace,
                 const std::optional<fs::path>& local_copies);

}  // namespace ci_driver::supply
