#include "ci_driver/app/early_cutoff.hpp"

#include <utility>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/cutoff/reused_result.hpp"
#include "ci_driver/cutoff/shares.hpp"
#include "ci_driver/facts/planning.hpp"
#include "ci_driver/inputs/trees.hpp"

namespace ci_driver::app {

EarlyCutoff::EarlyCutoff(const Project& project, const plan::Plan& plan,
                         NeedPasses::Finder find_pass, KeyedJobs::SnapshotSource snapshot,
                         DeviceSource devices)
    : m_project(project),
      m_plan(plan),
      m_needs(project, plan, std::move(find_pass)),
      m_keyed_jobs(project, plan, m_needs, std::move(snapshot)),
      m_devices(std::move(devices)) {}

std::map<std::size_t, EarlyCutoff::KeyPass> EarlyCutoff::find_passes(
    const std::vector<std::size_t>& shards, const std::optional<std::string>& devices) {
  const matrix::Matrix& matrix = m_project.matrix;
  const history::Passes& passes = m_project.past.passes;
  std::vector<history::PassQuery> queries;
  for (const std::size_t shard : shards) {
    const auto key = m_needs.key_of(shard);
    if (!key) {
      return {};
    }
    queries.push_back(facts::pass_query_of(matrix, matrix.cells[shard], *key));
  }
  const auto answers = passes.find(queries, matrix.reuse_for, seconds_since_1970());
  const TemporaryFolder& downloads = m_downloads ? *m_downloads : m_downloads.emplace();
  std::map<std::size_t, KeyPass> found;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const CachedPass* pass = std::get_if<CachedPass>(&answers[i]);
    auto fetched =
        pass ? passes.fetch_result(queries[i].key, *pass, downloads / std::to_string(shards[i]))
             : std::nullopt;
    if (!fetched || (devices && cutoff::describe_devices(fetched->result.devices) != *devices)) {
      continue;
    }
    // A run that could not tell its key has left its failure under its fingerprint alone.
    if (!passes.is_in_doubt(m_plan.cells[shards[i]].fingerprint.value_or(""), pass->time) &&
        !passes.is_in_doubt(fetched->result.later_fingerprint().value_or(""), pass->time)) {
      found[shards[i]] = {*pass, std::move(*fetched)};
    }
  }
  // Passes whose tests were dealt by other durations than the plan's fit only with each other.
  const bool are_whole_job =
      found.size() == shards.size() && std::ranges::none_of(shards, [&](std::size_t shard) {
        return m_plan.cells[shard].action == plan::Action::reuse;
      });
  if (!are_whole_job) {
    std::erase_if(found, [&](const auto& shard) {
      const results::Result& pass = shard.second.fetched.result;
      return pass.durations != m_plan.expectations.durations_of(pass.cell);
    });
  }
  if (queries.front().reuses_tests && found.size() < shards.size()) {
    found.clear();
  }
  return found;
}

const EarlyCutoff::Decision& EarlyCutoff::decision_for(std::size_t cell) {
  const std::scoped_lock lock(m_mutex);
  const std::vector<std::size_t> shards = cutoff::shards_of(m_project.matrix, cell);
  if (const auto known = m_decisions.find(shards.front()); known != m_decisions.end()) {
    return known->second;
  }
  cutoff::Occasion occasion = m_keyed_jobs.occasion();
  if (m_devices) {
    occasion.devices = m_devices(cell);
  }
  Decision decision{find_passes(shards, occasion.devices)};
  if (decision.passes.empty() && m_project.matrix.cells[cell].reuses_tests) {
    m_keyed_jobs.with_job(cell, [&](cutoff::KeyedJob* job) {
      if (job) {
        decision.tests = choose_for_job(*job, m_keyed_jobs.ledger_of(cell), occasion);
      }
    });
  }
  return m_decisions[shards.front()] = std::move(decision);
}

plan::Forecast EarlyCutoff::forecast(std::size_t cell) {
  const Decision& decision = decision_for(cell);
  if (const auto found = decision.passes.find(cell); found != decision.passes.end()) {
    const results::Result& result = found->second.fetched.result;
    return {true, 0, result.tests.ran(), result.seconds,
            "it passed before, and its needs have made the same outputs again"};
  }
  if (!decision.tests) {
    return {};
  }
  const cutoff::JobChoice& choice = *decision.tests;
  return m_keyed_jobs.with_job(cell, [&](cutoff::KeyedJob* job) {
    return forecast_of(*job, choice, m_project.matrix.cells[cell].shard);
  });
}

bool EarlyCutoff::cuts_off_job(std::size_t cell) {
  const Decision& decision = decision_for(cell);
  return decision.tests ? decision.tests->deals.empty() : decision.passes.contains(cell);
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
                                                    bool with_outputs) {
  const plan::Forecast left = forecast(cell);
  if (!left.is_cut_off) {
    return std::nullopt;
  }
  const Decision& decision = decision_for(cell);
  const matrix::Cell& definition = m_project.matrix.cells[cell];
  results::Result result;
  if (decision.tests) {
    const cutoff::JobChoice& choice = *decision.tests;
    result.stages = m_keyed_jobs.with_job(cell, [&](cutoff::KeyedJob* job) {
      return stages_cut_off(*job, choice, definition.shard);
    });
    result.key = m_needs.key_of(cell).value_or("");
    result.cutoff = {0, left.seconds_saved};
  } else {
    const KeyPass& found = decision.passes.at(cell);
    if (!with_outputs || !definition.has_outputs()) {
      inputs::move_tree(found.fetched.folder, folder);
    } else if (!put_with_outputs(definition.id, found, folder)) {
      return std::nullopt;
    }
    result = cutoff::as_reused(found.fetched.result);
    result.cutoff = {found.pass.run, left.seconds_saved};
  }
  cutoff::adopt_for(m_plan, m_plan.cells[cell], m_project.context(), result);
  result.needs = m_needs.digests_for(cell);
  result.reason = left.reason;
  return result;
}

std::optional<cutoff::ShardDeal> EarlyCutoff::deal_of(std::size_t cell) {
  const std::size_t shard = m_project.matrix.cells[cell].shard;
  const std::optional<cutoff::JobChoice>& choice = decision_for(cell).tests;
  return choice && shard <= choice->deals.size() ? std::optional(choice->deals[shard - 1])
                                                 : std::nullopt;
}

}  // namespace ci_driver::app
