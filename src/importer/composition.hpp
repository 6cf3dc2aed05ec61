#pragma once

#include "jobs.hpp"

namespace ci_driver::importer {

/// One attempt at a matrix.
struct Composition {
  Jobs jobs;
  /// What turned out to have to be kept whole too. If there is any, the rest is not filled in.
  Kept failures = {};
  Node matrix = {};
  StringMap kept_files = {};                  ///< Their texts, by their paths.
  std::map<std::string, Strings> notes = {};  ///< By the names of the jobs.
};

[[nodiscard]] Composition compose(const std::vector<const Workflow*>& roots, Workflows& workflows,
                                  const Kept& kept);

/// The key of what to keep whole if `job` cannot stay as it is: the job, or else its workflow.
[[nodiscard]] std::string next_to_keep(const Job& job);

}  // namespace ci_driver::importer
