#pragma once

#include <optional>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/cli/build_info.hpp"
#include "ci_driver/core/run_context.hpp"
#include "ci_driver/gpu/lease.hpp"
#include "ci_driver/plan/plan.hpp"
#include "options.hpp"

namespace ci_driver::cli {

/// A matrix file, found but not yet read.
struct MatrixFile {
  fs::path path;
  std::string shown;  ///< As messages name it.
  /// From the workspace's root, if it is inside.
  std::optional<std::string> in_workspace;
  /// The workspace, unless this call is a cell's. A run there must not take the reading for its
  /// cell's.
  std::optional<fs::path> read_beside = {};

  [[nodiscard]] std::string read() const;
};

/// One call of the program: its options, its variables and its standard output.
class Session {
public:
  Session(GlobalOptions options, StringMap env, const BuildInfo& build = {});

  [[nodiscard]] const GlobalOptions& options() const { return m_options; }
  [[nodiscard]] const StringMap& env() const { return m_env; }
  [[nodiscard]] const BuildInfo& build() const { return m_build; }
  /// An empty variable counts as unset, because Actions passes an unset one as empty.
  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const;
  [[nodiscard]] const RunContext& context() const { return m_context; }
  [[nodiscard]] Painter painter(int fd) const;
  [[nodiscard]] bool shows_progress() const;

  /// The nearest folder at or above the current one, within the repository, that has a matrix in
  /// the usual place. If there is none, the repository's root, or else the current folder.
  [[nodiscard]] const fs::path& workspace() const { return m_workspace; }
  [[nodiscard]] MatrixFile matrix_file() const;
  [[nodiscard]] MatrixFile matrix_file(const fs::path& path) const;
  /// Prints the errors, and throws a UserError, if the matrix has any.
  [[nodiscard]] matrix::Matrix load_matrix(const MatrixFile& file) const;
  /// Returns an empty matrix if the file is missing or has errors.
  [[nodiscard]] matrix::Matrix matrix_or_empty() const;
  [[nodiscard]] fs::path results_folder(const ResultOptions& files) const;
  /// The folder of the local store: `CI_DRIVER_HOME`, or one in the user's cache.
  [[nodiscard]] fs::path home() const;
  [[nodiscard]] gpu::GpuAllocator gpu_allocator() const;
  /// `ci-driver`, with the options that find this matrix again.
  [[nodiscard]] std::string command() const;

  /// Keeps `files`, and the files that this call's output goes to, from counting as the user's
  /// edits.
  void note_own_files(std::vector<fs::path> files) const;

  /// Writes a result to standard output. Throws an InfraError if it cannot.
  void print(std::string_view text) const;
  /// In Actions it is an annotation, which the log and the run's page both show.
  void warn_prominently(const std::string& warning) const;
  void add_step_summary(std::string_view markdown) const;
  void set_outputs(const StringMap& outputs) const;

private:
  GlobalOptions m_options;
  StringMap m_env;
  BuildInfo m_build;
  RunContext m_context;
  fs::path m_workspace;
};

// The commands, each in a file of its own. They return the exit code.
[[nodiscard]] int execute(const Session& session, const InitOptions& options);
[[nodiscard]] int execute(const Session& session, const ImportOptions& options);
[[nodiscard]] int execute(const Session& session, const CheckOptions& options);
[[nodiscard]] int execute(const Session& session, const PlanOptions& options);
[[nodiscard]] int execute(const Session& session, const RefineOptions& options);
[[nodiscard]] int execute(const Session& session, const WhyOptions& options);
[[nodiscard]] int execute(const Session& session, const GenerateOptions& options);
[[nodiscard]] int execute(const Session& session, const RunOptions& options);
[[nodiscard]] int execute(const Session& session, const ShellOptions& options);
[[nodiscard]] int execute(const Session& session, const ReportOptions& options);
[[nodiscard]] int execute(const Session& session, const FetchOptions& options);
[[nodiscard]] int execute(const Session& session, const StoreOptions& options);
[[nodiscard]] int execute(const Session& session, const HistoryOptions& options);
[[nodiscard]] int execute(const Session& session, const BisectOptions& options);
[[nodiscard]] int execute(const Session& session, const DoctorOptions& options);
[[nodiscard]] int execute(const Session& session, const ReplayOptions& options);
[[nodiscard]] int execute(const Session& session, const AreasOptions& options);
[[nodiscard]] int execute(const Session& session, const SchemaOptions& options);
[[nodiscard]] int execute(const Session& session, const CompletionOptions& options);
[[nodiscard]] int execute(const Session& session, const ManOptions& options);
[[nodiscard]] int execute(const Session& session, const NoticesOptions& options);

[[nodiscard]] constexpr int exit_with(ExitCode code) {
  return static_cast<int>(code);
}

}  // namespace ci_driver::cli
