#pragma once

#include "ci_driver/inputs/services.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::inputs {

/// Identifies the present content of a wheel set that can change without a commit: by `run:ID
/// sha256:HEX` for one from GitHub, and by a digest for a folder. Gives nothing for other sets, and
/// for a folder with no wheel. Throws an InfraError.
[[nodiscard]] std::optional<std::string> resolve_wheels(const Services& services,
                                                        const matrix::Wheels& wheels,
                                                        const fs::path& workspace);

/// One wheel set of one cell.
struct WheelRequest {
  const matrix::Matrix& matrix;
  const matrix::Cell& cell;
  const matrix::Wheels& wheels;
  fs::path workspace;
  fs::path downloads;  ///< A folder that nothing else uses.
  std::optional<std::string> resolved;
};

/// Whether the set's files come from a workflow run.
[[nodiscard]] bool is_downloaded(const matrix::Wheels& wheels);

/// Fetches the wheels of a set that is not one of `requirements`, and lists them. The outputs of
/// the cell's needs must be in place. Throws a UserError if there is none, or an InfraError.
[[nodiscard]] Strings gather_wheels(const Services& services, const WheelRequest& request);

}  // namespace ci_driver::inputs
