#pragma once

#include "ci_driver/inputs/services.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::inputs {

/// Says which virtual environment to make: that of one cell's wheel sets.
struct VenvRequest {
  const matrix::Matrix& matrix;
  const matrix::Cell& cell;
  fs::path workspace;
  fs::path venv;  ///< Its downloads go beside it.
  StringMap env;
  StringMap resolved_wheels;  ///< As the plan has them, by wheel set.
};

/// One of the commands that make an environment. It runs in the workspace.
struct Installation {
  std::string name;
  Strings command;
  /// Its failure cannot be the change's doing.
  bool blames_machine = false;
};

struct Package {
  std::string name;
  std::string version;
  std::string sha256;  ///< Of its wheel; empty where pip is too old to say.
};

struct Environment {
  std::vector<Package> packages;
  bool is_warm = false;  ///< It came out of the store.
  std::optional<store::RestoredTree> restored = {};
};

/// Restores an environment that was made from the same inputs; or else has `install` run each
/// command, and stores the result. The outputs of the cell's needs must be in place. Throws a
/// UserError if the wheels are not there or do not fit, or an InfraError.
[[nodiscard]] Environment provide_environment(
    const Services& services, const VenvRequest& request,
    const std::function<void(const Installation&)>& install);

/// The commands as lines for a shell, with a comment for each that cannot be known yet. It fetches
/// nothing.
[[nodiscard]] Strings dry_run_environment(const Services& services, const VenvRequest& request);

}  // namespace ci_driver::inputs
