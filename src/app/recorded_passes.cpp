#include "ci_driver/app/recorded_passes.hpp"

#include <algorithm>

#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/inputs/trees.hpp"
#include "ci_driver/plan/reuse.hpp"
#include "ci_driver/results/load_pass.hpp"

namespace ci_driver::app {
namespace {

/// The digest of the outputs that a need gives its dependants in this run. Empty if it has none.
std::string outputs_digest_in(const run::Run& run, const run::CellRef& need) {
  const plan::PlannedCell& planned = need.planned;
  if (!has(run.schedule.cells, need.index)) {
    return planned.cached_pass ? planned.cached_pass->outputs_digest : "";
  }
  const auto pass = results::load_pass(result_folder(run.settings, need.definition), planned.id,
                                       planned.fingerprint);
  return pass ? pass->result.outputs_digest : "";
}

}  // namespace

bool RecordedPasses::needs_made_same_outputs(const run::CellRef& cell,
                                             const CachedPass& pass) const {
  return std::ranges::all_of(cell.definition.needs(), [&](std::size_t need) {
    const std::string given = value_or(pass.needs, m_run.plan.cells[need].id);
    return !plan::passes_on_outputs(m_run.matrix, need, m_run.plan.eval_context()) ||
           (!given.empty() && given == outputs_digest_in(m_run, m_run.cell(need)));
  });
}

/// The cell may have failed since the plan was made, as in a run that this one waited for.
bool RecordedPasses::still_stands(const history::PassKey& key, const CachedPass& pass) const {
  const auto answers = m_passes.find({{key}}, m_run.matrix.reuse_for, seconds_since_1970());
  const CachedPass* standing = std::get_if<CachedPass>(&answers.front());
  return standing && standing->id == pass.id;
}

std::optional<results::Result> RecordedPasses::take_pass(const run::CellRef& cell,
                                                         const fs::path& folder) const {
  const auto& pass = cell.planned.pass_on_same_outputs;
  if (!pass || !cell.planned.fingerprint || !m_run.settings.selection.is_empty()) {
    return std::nullopt;
  }
  const history::PassKey key{cell.planned.id, *cell.planned.fingerprint};
  if (!needs_made_same_outputs(cell, *pass) || !still_stands(key, *pass)) {
    return std::nullopt;
  }
  // Another run may replace the records at any moment.
  const auto is_on_same_outputs = [&](const std::optional<results::ResultFolder>& fetched) {
    return fetched && fetched->result.needs == pass->needs;
  };
  const TemporaryFolder scratch(m_run.settings.workspace / k_state_folder / "work");
  const bool has_outputs = !cell.definition.outputs.empty();
  if (has_outputs && !is_on_same_outputs(m_passes.fetch_outputs(key, *pass, scratch / "outputs"))) {
    return std::nullopt;
  }
  auto fetched = m_passes.fetch_result(key, *pass, scratch / "pass");
  if (!is_on_same_outputs(fetched)) {
    return std::nullopt;
  }
  inputs::move_tree(fetched->folder, folder);
  if (has_outputs) {
    inputs::move_tree(scratch / "outputs" / matrix::k_outputs_file,
                      folder / matrix::k_outputs_file);
  }
  return std::move(fetched->result);
}

bool RecordedPasses::fetch_outputs(const run::CellRef& need, const fs::path& folder) const {
  const plan::PlannedCell& planned = need.planned;
  return planned.cached_pass && planned.fingerprint &&
         m_passes.fetch_outputs({planned.id, *planned.fingerprint}, *planned.cached_pass, folder);
}

}  // namespace ci_driver::app
