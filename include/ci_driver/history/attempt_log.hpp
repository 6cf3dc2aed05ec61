#pragma once

#include <optional>

#include "ci_driver/analysis/records.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/history/attempt.hpp"
#include "ci_driver/history/sources.hpp"

// Adds attempts to the history. Writing never touches the index, so it takes no lock, and costs the
// same however long the history is. These throw an InfraError if this machine's disk fails.

namespace ci_driver::history {

/// Writes the record of an attempt of the writer's own scope, here and to the remote. If no remote
/// takes it, a copy goes into `result_folder`, if that is given, for `bundle_for_artifact`.
void append(const Sources& sources, const Attempt& attempt, results::Result result, Blobs blobs,
            const std::optional<fs::path>& result_folder = {});

/// Likewise, the record of a whole run.
void append(const Sources& sources, const analysis::RunRecord& run,
            const std::optional<fs::path>& result_folder = {});

/// Notes on disk that an attempt is running, until it is destroyed. If the process is killed
/// instead, `record_killed_attempts` finds the note.
class RunningAttempt {
public:
  RunningAttempt(const Sources& sources, const Attempt& started);
  RunningAttempt(const RunningAttempt&) = delete;
  RunningAttempt& operator=(const RunningAttempt&) = delete;
  ~RunningAttempt();

private:
  fs::path m_note;
  std::optional<Fd> m_lock;
};

/// Appends a record with the status `fault` for each attempt of the writer's own scope whose
/// process on this machine was killed.
void record_killed_attempts(const Sources& sources);

}  // namespace ci_driver::history
