#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "cell_setup.hpp"

namespace ci_driver::run {

/// A cell's `outputs`, from before its stages until they are packed.
class Outputs {
public:
  /// Removes the output files that an earlier run of the cell made, so that they cannot pass for
  /// this run's. Folders stay, as incremental builds live in them.
  explicit Outputs(const CellSetup& setup);

  /// Returns the outputs in which this run wrote nothing. Throws a Mistake if one is missing.
  [[nodiscard]] Strings pack() const;

private:
  [[nodiscard]] bool is_fresh(const fs::path& path) const;

  const CellSetup& m_setup;
  fs::path m_record;
  std::pair<std::int64_t, std::int64_t> m_start;  ///< By the file system's clock.
};

/// Puts needs in place for cells that share a workspace. Each cell gets them afresh, unless another
/// that is still running has them: they must not change under it.
class Deliveries {
public:
  /// Held for as long as the cell runs.
  using Use = std::shared_ptr<void>;

  /// Calls `deliver`, which gives null if it fails, unless `place` is in use.
  [[nodiscard]] Use share(const fs::path& place, const std::function<Use()>& deliver);

private:
  struct Place {
    std::mutex mutex;
    std::weak_ptr<void> use;
  };

  std::mutex m_mutex;
  std::map<fs::path, Place> m_places;
};

}  // namespace ci_driver::run
