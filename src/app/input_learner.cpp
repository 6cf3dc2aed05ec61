#include "input_learner.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/clean_checkout.hpp"
#include "ci_driver/facts/opened_files.hpp"
#include "ci_driver/facts/writes.hpp"
#include "ci_driver/results/opened_file.hpp"
#include "grace.hpp"

namespace ci_driver::app {
namespace {

/// What a watch of the undeclared files alone would have seen of `all`.
OpenedPaths undeclared_among(const OpenedPaths& all, const Strings& files,
                             const std::vector<bool>& is_declared) {
  OpenedPaths undeclared;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (is_declared[i]) {
      continue;
    }
    const std::string path = valid_utf8(files[i]);
    if (all.files.contains(path)) {
      undeclared.files.insert(path);
    }
    for (std::size_t end = 0; end != std::string::npos; end = path.find('/', end + 1)) {
      const std::string_view folder =
          end == 0 ? k_root_folder : std::string_view(path).substr(0, end);
      if (all.folders.contains(folder)) {
        undeclared.folders.emplace(folder);
      }
    }
  }
  return undeclared;
}

}  // namespace

std::vector<bool> InputLearner::declared_files(std::size_t cell) const {
  return facts::declared_among(m_work_tree.watcher()->files(), m_work_tree.start(), m_run.matrix,
                               cell);
}

bool InputLearner::is_clean(std::size_t cell, git::Compared compared) const {
  const auto reading = m_work_tree.watcher()->begin_own_reading();
  return facts::is_clean_checkout(m_work_tree.start(), m_run.matrix, cell, compared);
}

std::unique_ptr<observe::Watch> InputLearner::watch(const run::CellRef& cell,
                                                    const StringMap& variables) {
  observe::Watcher* watcher = m_work_tree.watcher();
  const bool watches_all = m_run.settings.watches_all;
  // A rerun of some tests must be quick, and leaves no pass that could outlive what it opened.
  const bool is_rerun = m_run.settings.selection.chooses_tests() && m_run.choice_of(cell.index);
  if (!watcher || (is_rerun && !watches_all)) {
    return nullptr;
  }
  Watched watched;
  const bool may_forget =
      !m_run.choice_of(cell.index) && !m_run.matrix.learnt_by(cell.definition).empty();
  if (!m_run.settings.is_in_copy && (watches_all || may_forget)) {
    // Few runs have anything to forget, so the slower half waits until that is known.
    watched.is_checkout_clean =
        is_clean(cell.index, watches_all ? git::Compared::both : git::Compared::names);
  }
  {
    const std::scoped_lock lock(m_mutex);
    m_watched[cell.index] = watched;
  }
  return watcher->watch(
      {cell.planned.id,
       watches_all ? std::vector(watcher->files().paths.size(), false) : declared_files(cell.index),
       variables});
}

void InputLearner::learn(const run::CellRef& cell, observe::Sighting sighting,
                         const LearntInputs& by_caches, results::Result& result) {
  results::Observation& observation = result.observation.emplace();
  observation.opened = std::move(sighting.opened);
  observation.gap = std::move(sighting.gap);
  observation.shards = cell.definition.shards();
  {
    const std::scoped_lock lock(m_mutex);
    observation.is_checkout_clean = m_watched[cell.index].is_checkout_clean;
  }
  const Grace grace;
  try {
    if (m_run.settings.watches_all) {
      const results::AllOpened all{std::exchange(observation.opened, {}), observation.gap,
                                   observation.is_checkout_clean, m_run.plan.commit,
                                   sighting.has_walked};
      observation.opened = undeclared_among(all.opened, m_work_tree.watcher()->files().paths,
                                            declared_files(cell.index));
      save_opened(all, result_folder(m_run.settings, cell.definition));
    } else if (observation.is_checkout_clean &&
               !observation.opened.includes(m_run.matrix.learnt_by(cell.definition))) {
      observation.is_checkout_clean = is_clean(cell.index, git::Compared::contents);
    }
    // What a lasting folder holds may hide a source, as a warm build folder does. With other
    // parameters or values, the same stages may open other files.
    observation.is_checkout_clean &=
        cell.definition.folders.empty() && !cell.definition.varying_context();
    if (!by_caches.empty() || may_change_keys(cell, result)) {
      find_later_keys(cell, by_caches, result);
    }
  } catch (const std::exception& error) {
    // In Actions, a cache that is not stored would make its dependants fault in its place.
    if (cell.definition.job->is_cache() && m_project.context().is_workflow_step &&
        result.status == results::Status::passed) {
      throw;
    }
    observation.fingerprint.clear();
    observation.is_stale = true;
    log::warning("what {} opened cannot be hashed: {}", cell.planned.id, printable(error.what()));
  }
}

/// The results at hand that later plans will have learnt from. In Actions, no store may have them
/// yet.
std::vector<const results::Result*> InputLearner::lessons(const run::CellRef& cell,
                                                          const results::Result& result) {
  std::vector<const results::Result*> all{&result};
  for (const std::size_t need : cell.definition.needs()) {
    const plan::PlannedCell& planned = m_run.plan.cells[need];
    const auto* pass =
        planned.gives_outputs && !planned.cached_pass ? m_needs.pass_of(need) : nullptr;
    if (pass && pass->result.later_fingerprint() != planned.fingerprint) {
      all.push_back(&pass->result);
    }
  }
  return all;
}

/// Whether the cell has something to learn or to forget, or one of its needs may have had.
bool InputLearner::may_change_keys(const run::CellRef& cell, const results::Result& result) {
  const results::Observation& seen = result.observation.value();
  const OpenedPaths known = m_run.matrix.learnt_by(cell.definition);
  if (!known.includes(seen.opened) || (seen.is_checkout_clean && known != seen.opened) ||
      lessons(cell, result).size() > 1) {
    return true;
  }
  const std::scoped_lock lock(m_mutex);
  return !cell.planned.needs.empty() && std::ranges::any_of(m_watched, [](const auto& watched) {
    return watched.second.learnt_plan != nullptr;
  });
}

/// What the next plan will have learnt. It has all that the results at hand have opened, whatever
/// this machine can read of the records.
LearntInputs InputLearner::learnt_after(const run::CellRef& cell, const LearntInputs& by_caches,
                                        const results::Result& result) {
  const std::vector<const results::Result*> results = lessons(cell, result);
  auto [learnt, is_whole] = m_project.past.learnt.read_with(results);
  if (!is_whole) {  // The plan may have read more.
    for (const auto& [id, opened] : m_run.matrix.learnt) {
      learnt[id].add(opened);
    }
  }
  for (const results::Result* lesson : results) {
    if (lesson->observation) {
      learnt[lesson->cell].add(lesson->observation->opened);
    }
  }
  for (const auto& [cache, opened] : by_caches) {
    learnt[cache].add(opened);
  }
  return std::move(learnt);
}

void InputLearner::find_later_keys(const run::CellRef& cell, const LearntInputs& by_caches,
                                   results::Result& result) {
  results::Observation& seen = result.observation.value();
  if (const facts::Leftovers* leftovers = m_work_tree.leftovers();
      leftovers && !m_run.matrix.learnt_by(cell.definition).includes(seen.opened)) {
    seen.digest = facts::digest_of_opened(leftovers->bare_snapshot(), m_run.matrix, cell.index,
                                          seen.opened, m_run.plan.tier, m_project.matrix_file);
  }
  auto later = std::make_shared<LearntPlan>(m_project, m_run.plan, m_work_tree.start(), m_needs,
                                            learnt_after(cell, by_caches, result));
  const std::optional<std::string>& fingerprint = later->plan().cells[cell.index].fingerprint;
  if (fingerprint == cell.planned.fingerprint) {
    return;
  }
  seen.is_stale = !result.partial && has_changed_since(*later, cell.index, result.started);
  if (seen.is_stale) {
    return;
  }
  seen.fingerprint = fingerprint.value();
  result.key = later->needs().key_of(cell.index).value_or("");
  const std::scoped_lock lock(m_mutex);
  m_watched[cell.index].learnt_plan = std::move(later);
}

/// Nobody looked out for edits to these files while the cell ran, as they were not known to matter.
bool InputLearner::has_changed_since(const LearntPlan& later, std::size_t cell, double time) const {
  if (!m_project.context().uses_work_tree) {
    return false;
  }
  const plan::PlannedCell& planned = later.plan().cells[cell];
  const auto reading = m_work_tree.watcher()->begin_own_reading();
  facts::CurrentFingerprints current(later.matrix(), later.plan(), m_project.workspace,
                                     m_project.matrix_file);
  git::TrackedFiles tracked(m_project.workspace);
  return value_or(current.now(), planned.id) != planned.fingerprint ||
         facts::Writes(later.matrix(), m_run.plan.tier, m_project.workspace, m_project.matrix_file)
             .rewritten_input(later.matrix().cells[cell], time, tracked);
}

/// Keeps a shard's result until its job's last shard ends. That one is given all the others.
std::vector<results::Result> InputLearner::ended_shards(const run::CellRef& cell,
                                                        const results::Result& result) {
  const std::scoped_lock lock(m_mutex);
  std::vector<results::Result>& ended =
      m_ended_shards[cell.definition.cell_id().unsharded().text()];
  if (ended.size() + 1 >= cell.definition.shards()) {
    return std::exchange(ended, {});
  }
  ended.push_back(result);
  return {};
}

void InputLearner::cell_ended(const run::CellRef& cell, const results::ResultFolder& finished) {
  const std::optional<results::Observation>& seen = finished.result.observation;
  // A damaged record is mended by the next write, even one with no news.
  if (!seen ||
      (seen->opened.empty() && !seen->is_checkout_clean && !m_run.matrix.is_learnt_unknown)) {
    return;
  }
  const std::vector<results::Result> shards = ended_shards(cell, finished.result);
  std::vector<const results::Result*> results{&finished.result};
  std::ranges::transform(shards, std::back_inserter(results),
                         [](const results::Result& shard) { return &shard; });
  const Grace grace;
  try {
    m_project.past.learnt.add(results);
  } catch (const std::exception& error) {
    log::warning("what {} opened was not recorded: {}", cell.planned.id, printable(error.what()));
  }
}

std::shared_ptr<LearntPlan> InputLearner::learnt_plan_of(const run::CellRef& cell) {
  const std::scoped_lock lock(m_mutex);
  const auto found = m_watched.find(cell.index);
  return found == m_watched.end() ? nullptr : found->second.learnt_plan;
}

}  // namespace ci_driver::app
