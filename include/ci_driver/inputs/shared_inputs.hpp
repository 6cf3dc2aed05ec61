#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "ci_driver/inputs/cache_aliases.hpp"
#include "ci_driver/inputs/placement.hpp"
#include "ci_driver/store/store.hpp"

namespace ci_driver::inputs {

/// A cache, an asset or a job's outputs, in place in the workspace.
struct Delivery {
  std::optional<store::RestoredTree> restored = {};
  std::unique_ptr<Placement> placement = {};
  std::string outputs_digest = {};
  StringMap values = {};  ///< What the need wrote to `GITHUB_OUTPUT`.
};

/// Lets the cells of one run share their inputs, since they share a workspace. Cells may call it
/// side by side.
class SharedInputs {
public:
  /// Keeps a delivery in place. A cell holds it for as long as it runs.
  using Use = std::shared_ptr<const Delivery>;
  /// Lists the workspace's files that git tracks, or gives nothing outside a repository.
  using ListTracked = std::function<std::optional<Paths>()>;

  explicit SharedInputs(ListTracked list_tracked) : m_list_tracked(std::move(list_tracked)) {}

  /// Calls `deliver` for a fresh copy of the input `name`, unless a running cell is using it. Then
  /// the two share that copy, because it must not change under the first.
  [[nodiscard]] Use share(const std::string& name, const std::function<Delivery()>& deliver);

  /// Notes the key that the build of the cache `cell` has, for the rest of the run.
  void extend_key(const std::string& cell, const ExtendedKey& extended);
  [[nodiscard]] std::optional<ExtendedKey> extended_key(const std::string& cell);

  /// The files that git tracks, listed once a run. Null outside a repository. Throws an InfraError.
  [[nodiscard]] const Paths* tracked_files();

private:
  struct Input {
    std::timed_mutex mutex;
    std::optional<Delivery> delivery;
    std::size_t users = 0;
  };

  ListTracked m_list_tracked;
  std::mutex m_mutex;
  std::map<std::string, Input> m_inputs;
  std::map<std::string, ExtendedKey> m_extended_keys;
  bool m_has_listed = false;
  std::optional<Paths> m_tracked;
};

}  // namespace ci_driver::inputs
