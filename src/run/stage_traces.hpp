#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "checkpoint.hpp"
#include "task.hpp"

// Finds out what a stage rests on and what it left, by looking at the workspace.
namespace ci_driver::run {

/// A stage's commands, and the files that they name.
struct StageDefinition {
  std::string digest;
  Strings files;  ///< From the workspace's root. They need not exist.
};

/// Has no digest if the step cannot be resolved, as when its `each` matches nothing.
[[nodiscard]] StageDefinition definition_of(const matrix::Step& step, const expr::Context& context,
                                            const CellPaths& paths);

/// A text that changes with a file's content. Empty for anything but a file.
[[nodiscard]] std::string content_stamp(const fs::path& file);

/// The time of a file's last change, in seconds since 1970. Zero if it is missing.
[[nodiscard]] double seconds_changed(const fs::path& file);

/// Waits for a moment, so that no change made so far seems to fall within a stage that starts next.
void wait_out_clock_lag();

/// Whether a change at `time` fell within the stage's run.
[[nodiscard]] bool is_during(const StageRecord& record, double time);

/// Notes in each record the files that were last changed while it ran.
void note_made_files(const CellPaths& paths, const std::vector<StageRecord*>& records);

/// Whether `path` is one of `copies`, or ends in one, as `src/wave/a.py` ends in `wave/a.py`.
[[nodiscard]] bool is_copied(std::string_view path, const std::set<std::string_view>& copies);

/// Whether `path` is of a kind that is compiled, or shares its stem with a file that one of
/// `stages` made: a stage that wrote `gemm.vmfb` has very likely read `gemm.mlir`.
[[nodiscard]] bool needs_building(const std::string& path,
                                  const std::vector<const StageRecord*>& stages);

}  // namespace ci_driver::run
