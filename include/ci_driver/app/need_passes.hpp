#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "ci_driver/app/project.hpp"

namespace ci_driver::app {

/// What the needs of a plan's cells have made, and the second keys that follow from it. Threads may
/// share it.
class NeedPasses {
public:
  /// Finds the pass of a need that ran for this plan.
  using Finder = std::function<std::optional<results::ResultFolder>(std::size_t need)>;

  /// `project` and `plan` must outlive it.
  NeedPasses(const Project& project, const plan::Plan& plan, Finder find)
      : m_project(project), m_plan(plan), m_find(std::move(find)) {}

  /// The pass of a need, from this run or the one that the plan reuses. Null if it is not known.
  [[nodiscard]] const results::ResultFolder* pass_of(std::size_t need);
  /// Nothing if the cell has no second key, or the pass of a need is not known.
  [[nodiscard]] std::optional<std::string> key_of(std::size_t cell);
  /// By need: the digest of the outputs that the cell's key stands for.
  [[nodiscard]] StringMap digests_for(std::size_t cell);

private:
  const Project& m_project;
  const plan::Plan& m_plan;
  Finder m_find;
  std::mutex m_mutex;  ///< For the rest.
  std::optional<TemporaryFolder> m_downloads;
  std::map<std::size_t, results::ResultFolder> m_passes;
};

}  // namespace ci_driver::app
