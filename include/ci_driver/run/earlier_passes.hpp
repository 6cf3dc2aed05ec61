#pragma once

#include <optional>

#include "ci_driver/cutoff/stage_share.hpp"
#include "ci_driver/results/manifest.hpp"
#include "ci_driver/run/observer.hpp"

namespace ci_driver::run {

/// What the past says of a cell that is about to run.
struct Hindsight {
  std::string key = {};  ///< Its second key, if it has one.
  StringMap needs = {};  ///< The digests of the outputs that the key stands for, as in a result.
  bool would_be_cut_off = false;
  std::optional<results::Manifest> earlier_outputs = {};  ///< Of a pass with the same inputs.
};

/// Gives a run the passes of earlier runs that its plan counts on. Cells call it side by side.
class EarlierPasses {
public:
  EarlierPasses() = default;
  EarlierPasses(const EarlierPasses&) = delete;
  EarlierPasses& operator=(const EarlierPasses&) = delete;
  virtual ~EarlierPasses() = default;

  /// Asked just before a cell would start. If earlier passes stand for it, given what its needs
  /// have made, this puts the files of its result at `folder` and returns that result.
  [[nodiscard]] virtual std::optional<results::Result> take_pass(const CellRef& cell,
                                                                 const fs::path& folder) = 0;
  /// Asked next, if the cell is to run.
  [[nodiscard]] virtual Hindsight look_back(const CellRef& /*cell*/) { return {}; }
  /// Asked before each step. Null unless the step has `reuse-tests` and its inputs are known. The
  /// share lasts until the cell has ended.
  [[nodiscard]] virtual const cutoff::StageShare* share_of(const CellRef& /*cell*/,
                                                           std::size_t /*step*/,
                                                           const results::Result& /*so_far*/) {
    return nullptr;
  }

  /// Puts the result and the packed outputs of a need that the plan reuses at `folder`. Returns
  /// false if they are gone.
  [[nodiscard]] virtual bool fetch_outputs(const CellRef& need, const fs::path& folder) const = 0;
};

}  // namespace ci_driver::run
