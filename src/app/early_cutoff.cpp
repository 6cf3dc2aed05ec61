#include "ci_driver/app/early_cutoff.hpp"

#include <algorithm>
#include <utility>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/cutoff/cell_key.hpp"
#include "ci_driver/cutoff/reused_result.hpp"
#include "ci_driver/facts/planning.hpp"
#include "ci_driver/facts/sources_of_cells.hpp"
#include "ci_driver/inputs/trees.hpp"
#include "ci_driver/plan/fingerprint.hpp"

namespace ci_driver::app {
namespace {

constexpr const char* k_same_outputs =
    "it passed before, and its needs have made the same outputs again";

}  // namespace

EarlyCutoff::EarlyCutoff(const Project& project, const plan::Plan& plan, PassFinder find_pass,
                         SnapshotSource snapshot)
    : m_project(project),
      m_plan(plan),
      m_find_pass(std::move(find_pass)),
      m_snapshot(std::move(snapshot)),
      m_ledgers(project.past.passes.stores(), project.matrix.id + " " + project.matrix.name,
                project.matrix.reuse_for) {}

fs::path EarlyCutoff::new_folder() {
  return (m_downloads ? *m_downloads : m_downloads.emplace()) / std::to_string(++m_folders);
}

std::vector<std::size_t> EarlyCutoff::shards_of(std::size_t cell) const {
  const std::vector<matrix::Cell>& cells = m_project.matrix.cells;
  std::vector<std::size_t> shards;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].job == cells[cell].job &&
        cells[i].cell_id().unsharded() == cells[cell].cell_id().unsharded()) {
      shards.push_back(i);
    }
  }
  return shards;
}

const results::ResultFolder* EarlyCutoff::pass_of(std::size_t need) {
  const std::scoped_lock lock(m_mutex);
  if (const auto known = m_need_passes.find(need); known != m_need_passes.end()) {
    return &known->second;
  }
  const plan::PlannedCell& planned = m_plan.cells[need];
  std::optional<results::ResultFolder> pass = m_find_pass(need);
  if (!pass && planned.cached_pass && planned.fingerprint) {
    pass = m_project.past.passes.fetch_result({planned.id, *planned.fingerprint},
                                              *planned.cached_pass, new_folder());
  }
  return pass ? &m_need_passes.emplace(need, std::move(*pass)).first->second : nullptr;
}

std::optional<std::string> EarlyCutoff::key_of(std::size_t cell) {
  const matrix::Cell& definition = m_project.matrix.cells[cell];
  const auto gives_outputs = [&](std::size_t need) { return m_plan.cells[need].gives_outputs; };
  if (!m_plan.cells[cell].is_recordable ||
      (!definition.reuses_tests && std::ranges::none_of(definition.needs(), gives_outputs))) {
    return std::nullopt;
  }
  return cutoff::cell_key(m_plan, m_plan.cells[cell], [&](const plan::PlannedCell& need) {
    const auto* pass = pass_of(static_cast<std::size_t>(&need - m_plan.cells.data()));
    return pass ? &pass->result : nullptr;
  });
}

StringMap EarlyCutoff::needs_of(std::size_t cell) {
  StringMap digests;
  for (const std::size_t need : m_project.matrix.cells[cell].needs()) {
    if (const auto* pass = m_plan.cells[need].gives_outputs ? pass_of(need) : nullptr) {
      digests[m_plan.cells[need].id] = pass->result.outputs_digest;
    }
  }
  return digests;
}

void EarlyCutoff::find_passes_by_key(const std::vector<std::size_t>& shards) {
  const matrix::Matrix& matrix = m_project.matrix;
  const history::Passes& passes = m_project.past.passes;
  std::vector<std::size_t> asked;
  std::vector<history::PassQuery> queries;
  for (const std::size_t shard : shards) {
    m_key_passes[shard].reset();
    if (const auto key = key_of(shard)) {
      asked.push_back(shard);
      queries.push_back(facts::pass_query_of(matrix, matrix.cells[shard], *key));
    }
  }
  const auto answers = passes.find(queries, matrix.reuse_for, seconds_since_1970());
  bool has_all = asked.size() == shards.size();
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const CachedPass* pass = std::get_if<CachedPass>(&answers[i]);
    auto fetched = pass ? passes.fetch_result(queries[i].key, *pass, new_folder()) : std::nullopt;
    // A run that could not tell its key has left its failure under its fingerprint alone.
    if (fetched && !passes.is_in_doubt(m_plan.cells[asked[i]].fingerprint.value(), pass->time) &&
        !passes.is_in_doubt(fetched->result.fingerprint.value_or(""), pass->time)) {
      m_key_passes[asked[i]] = {*pass, std::move(*fetched)};
    } else {
      has_all = false;
    }
  }
  for (const std::size_t shard : shards) {
    if (!has_all && matrix.cells[shard].reuses_tests) {  // The others' deal would be a new one.
      m_key_passes[shard].reset();
    }
  }
}

const EarlyCutoff::KeyPass* EarlyCutoff::pass_by_key(std::size_t cell,
                                                     const std::optional<std::string>& devices) {
  const std::vector<std::size_t> shards = shards_of(cell);
  if (!m_key_passes.contains(cell)) {
    find_passes_by_key(shards);
  }
  const auto is_on_other_devices = [&](std::size_t shard) {
    const std::optional<KeyPass>& found = m_key_passes.at(shard);
    return found && devices && cutoff::describe_devices(found->fetched.result.devices) != *devices;
  };
  const std::optional<KeyPass>& found = m_key_passes.at(cell);
  return found && std::ranges::none_of(shards, is_on_other_devices) ? &*found : nullptr;
}

std::optional<cutoff::CellInputs> EarlyCutoff::inputs_of(const std::vector<std::size_t>& shards) {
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
    const results::ResultFolder* pass = pass_of(need);
    auto manifest = pass ? results::load_manifest(*pass) : std::nullopt;
    if (!manifest) {
      log::debug("the outputs of {} are not known, so no test is reused", planned.id);
      return std::nullopt;
    }
    inputs->needs[planned.id] = cutoff::digest_of_values(pass->result);
    inputs->add_outputs(std::move(*manifest));
  }
  return inputs;
}

cutoff::Occasion EarlyCutoff::occasion() const {
  return {seconds_since_1970(), m_project.matrix.reuse_for, m_plan.tier,
          m_project.past.passes.environment()};
}

const results::TestLedger& EarlyCutoff::read_ledger(std::size_t cell) {
  const std::scoped_lock lock(m_mutex);
  const std::vector<std::size_t> shards = shards_of(cell);
  if (!m_read_ledgers.contains(shards.front())) {
    Strings ids;
    for (const std::size_t shard : shards) {
      ids.push_back(m_project.matrix.cells[shard].id);
    }
    m_read_ledgers[shards.front()] = m_ledgers.read(ids, seconds_since_1970());
  }
  return m_read_ledgers[shards.front()];
}

EarlyCutoff::Tests& EarlyCutoff::tests_of(std::size_t cell) {
  const matrix::Matrix& matrix = m_project.matrix;
  const std::vector<std::size_t> shards = shards_of(cell);
  if (const auto known = m_tests.find(shards.front()); known != m_tests.end()) {
    return known->second;
  }
  Tests& tests =
      m_tests.emplace(shards.front(), Tests{nullptr, read_ledger(cell), occasion()}).first->second;
  try {
    if (auto inputs = key_of(cell) ? inputs_of(shards) : std::nullopt) {
      tests.job = std::make_unique<cutoff::KeyedJob>(matrix, matrix.cells[shards.front()],
                                                     m_plan.eval_context(), std::move(*inputs));
    }
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error& error) {
    log::warning("all tests of {} run: {}", matrix.cells[cell].id, printable(error.what()));
  }
  for (std::size_t i = 0; tests.job && i < tests.job->stages().size(); ++i) {
    const cutoff::KeyedJob::Stage& stage = tests.job->stages()[i];
    if (const auto& fault = stage.keyed.fault()) {
      log::warning("{}; so stage '{}' of {} runs all its tests", printable(*fault),
                   printable(stage.id), matrix.cells[cell].cell_id().unsharded().text());
    }
  }
  return tests;
}

const cutoff::JobChoice* EarlyCutoff::choice_of(std::size_t cell,
                                                const std::optional<std::string>& devices) {
  if (!m_project.matrix.cells[cell].reuses_tests || !key_of(cell)) {
    return nullptr;
  }
  Tests& tests = tests_of(cell);
  if (tests.job && !tests.choice) {
    cutoff::Occasion occasion = tests.occasion;
    occasion.devices = devices;
    tests.choice = choose_for_job(*tests.job, tests.ledger, occasion);
  }
  return tests.choice ? &*tests.choice : nullptr;
}

plan::Forecast EarlyCutoff::forecast(std::size_t cell, const std::optional<std::string>& devices) {
  const std::scoped_lock lock(m_mutex);
  if (const KeyPass* found = pass_by_key(cell, devices)) {
    const results::Result& result = found->fetched.result;
    return {true, 0, result.tests.ran(), result.seconds, k_same_outputs};
  }
  const cutoff::JobChoice* choice = choice_of(cell, devices);
  return choice ? forecast_of(*tests_of(cell).job, *choice, m_project.matrix.cells[cell].shard)
                : plan::Forecast();
}

bool EarlyCutoff::put_with_outputs(const std::string& cell, const KeyPass& found,
                                   const fs::path& folder) const {
  const results::Result& pass = found.fetched.result;
  const TemporaryFolder scratch(m_project.workspace / k_state_folder / "work");
  const auto made =
      m_project.past.passes.fetch_outputs({cell, pass.key}, found.pass, scratch / "outputs");
  // Another run may replace the records at any moment.
  if (!made || made->result.outputs_digest != pass.outputs_digest ||
      !made->file(std::string(matrix::k_outputs_file))) {
    return false;
  }
  inputs::move_tree(found.fetched.folder, folder);
  inputs::move_tree(made->folder / matrix::k_outputs_file, folder / matrix::k_outputs_file);
  return true;
}

std::optional<results::Result> EarlyCutoff::cut_off(std::size_t cell, const fs::path& folder,
                                                    bool with_outputs,
                                                    const std::optional<std::string>& devices) {
  const std::scoped_lock lock(m_mutex);
  const plan::Forecast left = forecast(cell, devices);
  if (!left.is_cut_off) {
    return std::nullopt;
  }
  const matrix::Cell& definition = m_project.matrix.cells[cell];
  const plan::PlannedCell& planned = m_plan.cells[cell];
  results::Result result;
  if (const KeyPass* found = pass_by_key(cell, devices)) {
    if (with_outputs && !definition.outputs.empty()) {
      if (!put_with_outputs(planned.id, *found, folder)) {
        return std::nullopt;
      }
    } else {
      inputs::move_tree(found->fetched.folder, folder);
    }
    result = cutoff::as_reused(found->fetched.result);
    result.cutoff = {found->pass.run, left.seconds_saved};
  } else {
    result.stages =
        stages_cut_off(*tests_of(cell).job, *choice_of(cell, devices), definition.shard);
    result.key = key_of(cell).value();
    result.cutoff = {0, left.seconds_saved};
  }
  cutoff::adopt_for(m_plan, planned, m_project.context(), result);
  result.needs = needs_of(cell);
  result.reason = left.reason;
  return result;
}

bool EarlyCutoff::would_cut_off_job(std::size_t cell) {
  const std::scoped_lock lock(m_mutex);
  if (pass_by_key(cell, std::nullopt)) {
    return true;
  }
  const cutoff::JobChoice* choice = choice_of(cell, std::nullopt);
  return choice && choice->deals.empty();
}

std::optional<cutoff::Deal> EarlyCutoff::deal_of(std::size_t cell) {
  const std::scoped_lock lock(m_mutex);
  const std::size_t shard = m_project.matrix.cells[cell].shard;
  const cutoff::JobChoice* choice = choice_of(cell, std::nullopt);
  return choice && shard <= choice->deals.size() ? std::optional(choice->deals[shard - 1])
                                                 : std::nullopt;
}

}  // namespace ci_driver::app
