#pragma once

#include <optional>
#include <vector>

#include "cell_paths.hpp"
#include "ci_driver/inputs/environment.hpp"
#include "ci_driver/matrix/step.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver::run {

/// What a stage hands on to later ones, through `GITHUB_ENV`, `GITHUB_PATH` and `GITHUB_OUTPUT`.
struct Exports {
  StringMap variables = {};
  Strings folders = {};  ///< For the front of PATH. The last of them comes first.
  StringMap outputs = {};

  /// Adds those of a later command, which win.
  void add(Exports later);
};

/// The environment in which a cell's commands start. Leasing a GPU changes it, and so does each
/// stage for those after it. Making one touches nothing, so a dry run shows what a real one uses.
class CellEnvironment {
public:
  /// Throws a UserError if a variable's expression fails.
  CellEnvironment(const Run& run, const matrix::Cell& cell, const CellPaths& paths);

  /// The command that runs the file `script`. Throws a UserError if an expression fails on a
  /// secret.
  [[nodiscard]] process::Command command_for(const matrix::Invocation& invocation,
                                             const fs::path& script) const;
  /// A command of the driver's own, such as pip.
  [[nodiscard]] process::Command command_for(Strings arguments) const;

  /// With a stand-in for each secret that the job's `env` reads.
  [[nodiscard]] const StringMap& variables() const { return m_variables; }
  /// The names of the caller's variables that a cache's build does not inherit.
  [[nodiscard]] const Strings& withheld() const { return m_withheld; }

  /// What the cell's expressions see, apart from `steps`.
  [[nodiscard]] const expr::Context& context() const { return m_context; }

  /// Until this is called, a variable that reads a need's values has its text as it is written.
  void add_needs(const std::map<std::size_t, matrix::Ended>& endings);
  /// Later commands also get the outputs, as `CI_DRIVER_OUTPUT_*` variables.
  void apply(const Exports& exports);
  /// Leaves the stand-ins for secrets in commands too, so that they can be shown.
  void keep_stand_ins() { m_secrets.reset(); }
  /// Shows commands these GPUs alone. The lease must outlive the commands.
  void use_gpus(const gpu::Lease& lease);

private:
  void drop_what_stages_must_not_see(const Run& run, const matrix::Job& job);
  void add_secret_variables(const matrix::Invocation& invocation, StringMap& env) const;
  void export_outputs(const StringMap& outputs);

  const matrix::Matrix& m_matrix;
  const matrix::Cell& m_cell;
  expr::Context m_context;
  fs::path m_workspace;
  StringMap m_variables;
  std::optional<expr::Value> m_secrets;  ///< The context `secrets`.
  matrix::Env m_secret_env;  ///< The job's variables that read it, until a stage replaces them.
  Strings m_withheld;
  Strings m_path;         ///< The folders before PATH, in the order that they are searched.
  bool m_restricts_gpus;  ///< False with `--no-gpu-check` on a GPU, and for unmanaged GPUs.
  std::vector<gpu::Device> m_gpus;
  std::vector<int> m_gpu_locks;
};

/// Describes the virtual environment that the cell's wheels go into.
[[nodiscard]] inputs::VenvRequest venv_request(const Run& run, const matrix::Cell& cell,
                                               const CellPaths& paths,
                                               const CellEnvironment& environment);

}  // namespace ci_driver::run
