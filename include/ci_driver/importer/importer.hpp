#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/base/diagnostics.hpp"

namespace ci_driver::importer {

inline constexpr std::string_view k_workflow_folder = ".github/workflows/";
/// Where `init` and `import` put a copy of the binary.
inline constexpr std::string_view k_driver_file = ".github/ci-driver/ci-driver";

/// What `init` and `import` have seen of a repository.
struct Repository {
  Strings files;
  StringMap workflows;  ///< The text of each, by its file's name.
  std::string default_branch;
  std::string name;  ///< `OWNER/NAME` on GitHub, or empty.
  std::string matrix_file;
  bool has_driver_file;
  /// A file's text; empty if it cannot be read.
  std::function<std::string(const std::string&)> read;
};

enum class Fate {
  stages,    ///< It became a job with stages.
  workflow,  ///< It stays in Actions' syntax, and the matrix calls it.
  left,      ///< It stays where it is.
  replaced,  ///< The gate or the plan does its work.
};

/// A job of an old workflow, and what became of it.
struct OldJob {
  std::string workflow;  ///< The file's path.
  std::string name;
  Fate fate;
  Strings notes = {};
  Strings successors = {};  ///< The jobs of the matrix that do its work.
  /// Of a call that is kept whole: the workflow and the name of each job in it, which stay as they
  /// are.
  std::vector<std::pair<std::string, std::string>> calls = {};
};

struct OldFile {
  std::string path;
  bool can_go;
  std::string why_it_stays;  ///< With what to do about it. Empty if its jobs are simply left.
};

struct Import {
  std::string id;
  std::string matrix;  ///< Empty if no workflow has a job to import.
  StringMap kept;      ///< The text of the reusable workflows that hold kept jobs, by their paths.
  std::vector<OldJob> jobs;
  std::vector<OldFile> files;
  Diagnostics refusals;  ///< What GitHub would refuse in the old workflows.
};

/// Turns the workflows with the file names `chosen` into a matrix, or all if none is chosen.
[[nodiscard]] Import import_workflows(const Repository& repository, const Strings& chosen);

/// Whether neither `generate` nor `import` wrote a workflow's file.
[[nodiscard]] bool is_hand_written(const std::string& file, const std::string& text);

/// The `id` for a new matrix, such that no hand-written workflow has the name of a generated one.
[[nodiscard]] std::string free_id(const Repository& repository);

/// What became of each old workflow, as a table.
[[nodiscard]] std::string render_table(const Import& import, const Painter& paint);

}  // namespace ci_driver::importer
