#pragma once

#include <optional>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/matrix.hpp"

/// A cache lies at its path in the workspace, and a stamp says which key it was built for. In
/// Actions the two are saved and restored together.
namespace ci_driver::supply {

/// The key of the whole build that lies at the cache's path, if one does.
[[nodiscard]] std::optional<std::string> key_in_place(const fs::path& workspace,
                                                      const matrix::Job& cache);

/// Clears away an earlier build. A folder that ci-driver did not fill is left for the stages.
void begin_build(const fs::path& workspace, const matrix::Job& cache);
void finish_build(const fs::path& workspace, const matrix::Job& cache, const std::string& key);

}  // namespace ci_driver::supply
