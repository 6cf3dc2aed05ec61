#pragma once

#include <optional>
#include <string>

#include "ci_driver/results/result.hpp"

namespace ci_driver::results {

/// The cell's result below `folder`, if it is a pass of this fingerprint.
[[nodiscard]] std::optional<ResultFolder> load_pass(const fs::path& folder, const std::string& cell,
                                                    const std::optional<std::string>& fingerprint);

}  // namespace ci_driver::results
