#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "ci_driver/inputs/placement.hpp"
#include "ci_driver/run/settings.hpp"

namespace ci_driver::run {

/// A cache, an asset or a job's outputs, in place for the cells that need it.
struct Delivery {
  std::optional<store::RestoredTree> restored = {};
  std::unique_ptr<inputs::Placement> placement = {};
  std::string outputs_digest = {};
};

/// What the cells of one run have in common. They may call it side by side.
class SharedState {
public:
  /// Held for as long as the cell runs.
  using Use = std::shared_ptr<const Delivery>;

  explicit SharedState(const Settings& settings) : m_settings(settings) {}

  /// Each cell gets a need afresh from `deliver`, unless another that is still running has it: it
  /// must not change under that one. `name` tells needs apart.
  [[nodiscard]] Use share(const std::string& name, const std::function<Delivery()>& deliver);

  /// Null outside a repository. Throws an InfraError.
  [[nodiscard]] const inputs::Paths* tracked_files();

private:
  struct Need {
    std::timed_mutex mutex;
    std::optional<Delivery> delivery;
    std::size_t users = 0;
  };

  const Settings& m_settings;
  std::mutex m_mutex;
  std::map<std::string, Need> m_needs;
  bool m_has_read_index = false;
  std::optional<inputs::Paths> m_tracked;
};

}  // namespace ci_driver::run
