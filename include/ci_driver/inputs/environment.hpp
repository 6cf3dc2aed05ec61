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
  /// If it fails, the machine is to blame and not the change.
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
/// UserError if the wheels are missing or do not match the interpreter, or an InfraError.
[[nodiscard]] Environment provide_environment(
    const Services& services, const VenvRequest& request,
    const std::function<void(const Installation&)>& install);

/// A digest of the cell's wheel sets and of pip's settings. It starts no program and fetches
/// nothing, so it leaves out the wheels that needs build, and what packages in folders hold.
[[nodiscard]] std::string digest_of_wheel_sets(const VenvRequest& request);

/// The files that pip has copied into `venv` from a folder, as `pip install .` does and
/// `pip install -e .` does not. Their paths start at the package: `wave/compile.py`.
[[nodiscard]] Strings copied_sources(const fs::path& venv);

/// Returns the commands that would make the environment, as lines for a shell. One that cannot be
/// known yet is a comment. It fetches nothing.
[[nodiscard]] Strings dry_run_environment(const Services& services, const VenvRequest& request);

}  // namespace ci_driver::inputs
