#pragma once

#include "ci_driver/history/passes.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::app {

/// Gives a run the passes that earlier runs recorded.
class RecordedPasses final : public run::EarlierPasses {
public:
  RecordedPasses(const run::Run& run, const history::Passes& passes)
      : m_run(run), m_passes(passes) {}

  [[nodiscard]] std::optional<results::Result> take_pass(const run::CellRef& cell,
                                                         const fs::path& folder) const override;
  [[nodiscard]] bool fetch_outputs(const run::CellRef& need, const fs::path& folder) const override;

private:
  [[nodiscard]] bool needs_made_same_outputs(const run::CellRef& cell,
                                             const CachedPass& pass) const;
  [[nodiscard]] bool still_stands(const history::PassKey& key, const CachedPass& pass) const;

  const run::Run& m_run;
  const history::Passes& m_passes;
};

}  // namespace ci_driver::app
