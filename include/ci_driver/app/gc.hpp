#pragma once

#include <cstdint>
#include <optional>

#include "ci_driver/app/project.hpp"
#include "ci_driver/history/gc.hpp"
#include "ci_driver/store/remote_gc.hpp"

// Removes old records. A pull request can edit the retention times in the matrix, so it may collect
// only its own scope.
namespace ci_driver::app {

/// What one collection removed.
struct Collected {
  store::RemoteGcResult store = {};
  history::Collected history = {};
};

/// How long the store keeps passes, their outputs and failures.
[[nodiscard]] Duration record_age(const matrix::Matrix& matrix);

/// Collects the remote now, however long it takes, and cuts it down to `size` if that is given.
/// Throws a UserError if there is no remote that can be listed and written, or an InfraError.
[[nodiscard]] Collected collect_remote(const Project& project, std::optional<std::uint64_t> size);

/// Removes the old attempts from this machine's history. Throws an InfraError.
[[nodiscard]] history::Collected collect_local_history(const Project& project);

enum class GcOccasion { after_run, after_gate };

/// Collects the remote for a limited time, if that is due and is this caller's job. Call it while
/// no GPU is leased. An error is only logged as a warning.
void collect_remote_if_due(const Project& project, GcOccasion occasion);

}  // namespace ci_driver::app
