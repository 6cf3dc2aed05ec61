#pragma once

#include <memory>
#include <optional>

#include "ci_driver/app/keyed_jobs.hpp"
#include "ci_driver/facts/gather.hpp"

namespace ci_driver::app {

/// Reads the project's files when they are first asked for. `project` must outlive the result.
[[nodiscard]] inline KeyedJobs::SnapshotSource later_snapshot(const Project& project, Tier tier) {
  return [&project, tier,
          taken = std::make_shared<std::optional<facts::Snapshot>>()]() -> facts::Snapshot& {
    if (*taken) {
      return **taken;
    }
    return taken->emplace(facts::take_snapshot(project.matrix, tier,
                                               {.workspace = project.workspace,
                                                .matrix_file = project.matrix_file,
                                                .context = project.context()}));
  };
}

}  // namespace ci_driver::app
