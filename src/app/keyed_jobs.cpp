#include "ci_driver/app/keyed_jobs.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/cutoff/cell_key.hpp"
#include "ci_driver/facts/sources_of_cells.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/plan/fingerprint.hpp"

namespace ci_driver::app {

KeyedJobs::KeyedJobs(const Project& project, const plan::Plan& plan, NeedPasses& needs,
                     SnapshotSource snapshot)
    : m_project(project),
      m_plan(plan),
      m_needs(needs),
      m_snapshot(std::move(snapshot)),
      m_ledgers(project.past.passes.ledgers(project.matrix.reuse_for)) {}

cutoff::Occasion KeyedJobs::occasion() const {
  return {seconds_since_1970(), m_project.matrix.reuse_for, m_plan.tier,
          m_project.past.passes.environment()};
}

history::TestLedgers::Owner KeyedJobs::ledger_owner(std::size_t cell) const {
  const matrix::Matrix& matrix = m_project.matrix;
  history::TestLedgers::Owner owner{matrix.cells[cell].id};
  for (const std::size_t need : matrix.cells[cell].needs()) {
    if (m_plan.cells[need].gives_outputs) {
      owner.awaited_uploads.push_back(outputs_artifact(matrix, matrix.cells[need]));
    }
  }
  return owner;
}

const results::TestLedger& KeyedJobs::ledger_of(std::size_t cell) {
  const std::scoped_lock lock(m_ledgers_mutex);
  const std::vector<std::size_t> shards = cutoff::shards_of(m_project.matrix, cell);
  if (!m_read_ledgers.contains(shards.front())) {
    results::TestLedger merged;
    for (const std::size_t shard : shards) {
      merged.merge(m_ledgers.read(ledger_owner(shard), seconds_since_1970()));
    }
    m_read_ledgers[shards.front()] = std::move(merged);
  }
  return m_read_ledgers[shards.front()];
}

std::optional<cutoff::CellInputs> KeyedJobs::inputs_of(const std::vector<std::size_t>& shards) {
  const matrix::Matrix& matrix = m_project.matrix;
  const facts::Snapshot& snapshot = m_snapshot();
  // A saved plan may be of other files than are here now.
  if (snapshot.checkout &&
      plan::fingerprints(matrix, m_plan.eval_context(), snapshot.input_sets, snapshot.digests,
                         m_plan.resolved_wheels)[shards.front()] !=
          m_plan.cells[shards.front()].fingerprint) {
    log::debug("the files are not the plan's, so no test is reused");
    return std::nullopt;
  }
  auto inputs =
      facts::sources_of_cells(matrix, snapshot, m_plan.tier, m_project.matrix_file, shards);
  if (!inputs) {
    return std::nullopt;
  }
  std::set<std::size_t> needs;
  for (const std::size_t shard : shards) {
    inputs->definition += plan::definition_without_select(
        matrix, matrix.cells[shard], m_plan.eval_context(), m_plan.resolved_wheels);
    std::ranges::copy(matrix.cells[shard].needs(), std::inserter(needs, needs.end()));
  }
  for (const std::size_t need : needs) {
    const plan::PlannedCell& planned = m_plan.cells[need];
    if (!planned.gives_outputs) {
      inputs->needs[planned.id] = planned.fingerprint.value_or("");
      continue;
    }
    const results::ResultFolder* pass = m_needs.pass_of(need);
    auto manifest = pass ? results::load_manifest(*pass) : std::nullopt;
    if (!manifest) {
      log::debug("the outputs of {} are not known, so no test is reused", planned.id);
      return std::nullopt;
    }
    inputs->needs[planned.id] = cutoff::digest_of_values(pass->result) +
                                (planned.gives_only_values ? planned.fingerprint.value_or("") : "");
    inputs->add_outputs(std::move(*manifest));
  }
  return inputs;
}

cutoff::KeyedJob* KeyedJobs::job_of(std::size_t cell) {
  const matrix::Matrix& matrix = m_project.matrix;
  const std::vector<std::size_t> shards = cutoff::shards_of(matrix, cell);
  const auto [known, is_new] = m_jobs.try_emplace(shards.front());
  std::unique_ptr<cutoff::KeyedJob>& job = known->second;
  if (!is_new || !m_needs.key_of(cell)) {
    return job.get();
  }
  const std::string id = matrix.cells[cell].cell_id().unsharded().text();
  try {
    auto inputs = inputs_of(shards);
    if (!inputs) {
      return nullptr;
    }
    job = std::make_unique<cutoff::KeyedJob>(matrix, matrix.cells[shards.front()],
                                             m_plan.eval_context(), std::move(*inputs));
    const Durations& durations = m_plan.expectations.durations_of(id);
    for (cutoff::KeyedJob::Stage& stage : job->stages()) {
      if (durations.contains(stage.id)) {
        stage.durations = durations.at(stage.id);
      }
    }
  } catch (const std::runtime_error& error) {
    log::warning("{} runs all its tests: {}", id, printable(error.what()));
    return nullptr;
  }
  for (const cutoff::KeyedJob::Stage& stage : job->stages()) {
    if (const auto& fault = stage.keyed.fault()) {
      log::warning("{}; so stage '{}' of {} runs all its tests", printable(*fault),
                   printable(stage.id), id);
    }
  }
  return job.get();
}

}  // namespace ci_driver::app
