#pragma once

#include <optional>

#include "ci_driver/run/observer.hpp"

namespace ci_driver::run {

/// Gives a run the passes of earlier runs that its plan counts on. Cells call it side by side.
class EarlierPasses {
public:
  EarlierPasses() = default;
  EarlierPasses(const EarlierPasses&) = delete;
  EarlierPasses& operator=(const EarlierPasses&) = delete;
  virtual ~EarlierPasses() = default;

  /// Asked just before a cell would start. If an earlier pass stands for it, because its needs have
  /// made the same outputs again, this puts that pass at `folder` and returns its result.
  [[nodiscard]] virtual std::optional<results::Result> take_pass(const CellRef& cell,
                                                                 const fs::path& folder) const = 0;

  /// Puts the result and the packed outputs of a need that the plan reuses at `folder`. Returns
  /// false if they are gone.
  [[nodiscard]] virtual bool fetch_outputs(const CellRef& need, const fs::path& folder) const = 0;
};

}  // namespace ci_driver::run
