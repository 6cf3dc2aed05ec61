#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/matrix/folder.hpp"
#include "ci_driver/matrix/job.hpp"
#include "ci_driver/matrix/need_read.hpp"

namespace ci_driver::matrix {

/// An edge from a cell to something that it needs.
struct Dependency {
  enum class Kind {
    cell,              ///< A cell that `needs` names.
    wheel_builder,     ///< A cell that is needed only because it builds wheels.
    replaced_builder,  ///< Such a cell, once `override_wheels` takes its wheels from elsewhere.
    awaited,           ///< A cell that only `waits-for` names. If it runs, it must pass.
    judged,            ///< Such a cell where the job has no other job for its `if-needs` to judge.
    wheels,
    asset,
  };

  /// A position in `Matrix::wheels` or `Matrix::assets` for those kinds. For the others, one in
  /// `Matrix::cells`, before the cell that has this edge.
  std::size_t target;
  Kind kind;
  Strings builds = {};  ///< The wheel sets that the target builds for this cell.

  [[nodiscard]] bool leads_to_cell() const { return kind != Kind::wheels && kind != Kind::asset; }
  /// Whether the target is a cell whose work this one rests on. Selection and fingerprints follow
  /// these edges between cells, and no others.
  [[nodiscard]] bool is_need() const { return kind == Kind::cell || kind == Kind::wheel_builder; }
};

/// What the expressions of a job read.
struct JobReads {
  Reads all;
  Reads in_stages;     ///< The part that its stages, its `env` and its `if` read.
  Reads in_workflow;   ///< The part that `setup`, `after`, `with` and the container read.
  Reads in_condition;  ///< The part that its `if` reads, also through `values`.
};

/// One value for each axis, in the order of the axes, and then those that `include` adds.
using AxisValues = expr::Object;

/// One job on one platform, with one value for each axis.
struct Cell {
  std::string id;  ///< The text of `cell_id()`.
  std::shared_ptr<const Job> job;
  AxisValues values;
  std::size_t naming_values = 0;  ///< How many of the first `values` are in its id.
  CellSettings settings;
  std::size_t shard = 1;
  /// One for each target, in the order of their first mention. Fingerprints depend on that order.
  std::vector<Dependency> dependencies;
  Strings outputs;            ///< With their expressions evaluated.
  bool reuses_tests = false;  ///< Whether a stage of it has `reuse-tests`.
  Strings keys_files = {};    ///< Those of its outputs that dependants name as `keys`, sorted.
  /// The lasting folders that it needs. They are no inputs, and so no `dependencies`.
  std::vector<Folder> folders = {};
  std::shared_ptr<const JobReads> job_reads = {};  ///< Null until the matrix is loaded.
  /// The names, in lower case, that dependants read of its `GITHUB_OUTPUT`. `*` stands for all.
  std::set<std::string> read_values = {};
  /// Those of them that a `with`, `setup` or `after` reads. They travel through GitHub, as inputs
  /// of the reader's call of a workflow.
  std::set<std::string> values_for_calls = {};
  bool gives_result_to_call = false;  ///< Whether its job's `result` travels that way.
  bool may_end_as_skipped = false;    ///< Only its run can tell whether a stage of it applies.
  bool is_ending_read = false;     ///< It may end as skipped, and a dependant reads its `result`.
  bool reads_late_values = false;  ///< See late_values.hpp.
  /// What its `setup` and `after` read of its needs. With any, it is never reused.
  std::vector<NeedRead> needs_in_steps = {};

  [[nodiscard]] CellId cell_id() const;
  [[nodiscard]] const Platform& platform() const { return *job->platform; }
  [[nodiscard]] std::size_t shards() const { return settings.shards; }
  /// Its job's `runs-on`, or else its platform's.
  [[nodiscard]] const yaml::Node& runs_on() const;
  [[nodiscard]] const Reads& reads() const;
  /// The cells whose work it rests on, as positions in `Matrix::cells`.
  [[nodiscard]] std::vector<std::size_t> needs() const;
  /// The cells whose endings its `if-needs` judges.
  [[nodiscard]] std::vector<std::size_t> followed() const;
  /// The other cells that it starts after, if they run and pass.
  [[nodiscard]] std::vector<std::size_t> awaited() const;
  /// The cells that build a wheel set for it, or that did so in the run that replaces them.
  [[nodiscard]] std::vector<std::size_t> builders_of(const std::string& wheels) const;
  [[nodiscard]] bool has_wheels() const;
  /// Whether it hands on files, values or its ending. The last two travel as outputs with no file.
  [[nodiscard]] bool has_outputs() const {
    return !outputs.empty() || !read_values.empty() || is_ending_read;
  }
  /// Whether a cell that needs it has anything to take: a cache's tree, or outputs.
  [[nodiscard]] bool delivers() const { return job->is_cache() || has_outputs(); }
  /// Whether its `setup` or `after` reads a value or the result of `need`.
  [[nodiscard]] bool reads_in_steps(const Cell& need) const;
  /// The name of a context that may make its stages differ between two runs on the same files.
  [[nodiscard]] std::optional<std::string> varying_context() const;
  /// The paths that it leaves for the cells that need it.
  [[nodiscard]] Strings products() const;
  /// A cache is built on its platform's runner, but not with its GPU.
  [[nodiscard]] bool uses_gpu() const { return platform().gpu && !job->is_cache(); }
  /// Whether its stages see whichever GPUs their variables show. A cache's never do.
  [[nodiscard]] bool has_unmanaged_gpus() const {
    return platform().has_unmanaged_gpus && !job->is_cache();
  }
};

}  // namespace ci_driver::matrix
