#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cell_environment.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::run {

/// Files of the workspace, each with the time of its last change in nanoseconds since 1970.
using FileTimes = std::map<std::string, std::int64_t>;

/// A stage that ran to its end.
struct StageRecord {
  std::string name;
  bool is_done = false;  ///< It passed, or it may fail.
  bool has_failed = false;
  /// It exported or announced a secret. No secret is written down, so the stage must run again.
  bool has_secret = false;
  double run_started = 0;  ///< When the run that it was part of began, in seconds since 1970.
  double started = 0;
  double ended = 0;
  Exports exports = {};
  // These are set for a stage that prepares for later ones.
  std::string definition = {};  ///< A digest of its commands.
  StringMap sources = {};       ///< The files that they name and did not write, with their digests.
  FileTimes made = {};          ///< What they wrote in the workspace, or a sample of that.
  StringMap made_digests = {};  ///< The content of those files, if they are few.
  /// The stems of what they wrote there and in `scratch`: `gemm` for `out/gemm.gfx942.vmfb`.
  std::set<std::string> made_stems = {};
  /// Whether `made` and `made_stems` are filled in. That is done once the cell's stages have ended.
  bool is_traced = false;
};

/// Describes what is in a cell's work folder, so that a later run can tell whether to go on from
/// it.
struct Checkpoint {
  double started = 0;            ///< When the folder was emptied.
  std::string setting = {};      ///< A digest of its variables, its assets and its place.
  StringMap setting_parts = {};  ///< A digest for each part of `setting`, to say which has changed.
  std::string wheels = {};       ///< A digest of its wheel sets.
  StringMap needs = {};          ///< By cell: the cache's key, or the digest of the outputs.
  std::vector<results::Package> packages = {};
  Strings copied_sources = {};  ///< See `inputs::copied_sources`.
  /// The sources that were there to be built or copied. A removed one leaves no other trace.
  Strings built_sources = {};
  std::map<std::size_t, StageRecord> stages = {};  ///< By position among the cell's steps.

  [[nodiscard]] const StageRecord* find(std::size_t position) const;
};

/// Returns nothing if the file is missing, damaged or of a later version.
[[nodiscard]] std::optional<Checkpoint> read_checkpoint(const fs::path& file);
void write_checkpoint(const fs::path& file, const Checkpoint& checkpoint);

}  // namespace ci_driver::run
