#include "work_tree_watcher.hpp"

#include <functional>
#include <utility>

#include "ci_driver/base/log.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/facts/opened_files.hpp"
#include "ci_driver/facts/writes.hpp"

namespace ci_driver::app {

WorkTreeWatcher::WorkTreeWatcher(const Project& project, const plan::Plan& plan,
                                 std::shared_ptr<facts::Snapshot> start)
    : m_project(project),
      m_plan(plan),
      m_start(std::move(start)),
      m_fingerprints(project.matrix, plan, project.workspace, project.matrix_file),
      m_tracked(project.workspace) {}

facts::Snapshot& WorkTreeWatcher::start() {
  if (!m_start) {
    const facts::Sources sources{.workspace = m_project.workspace,
                                 .matrix_file = m_project.matrix_file,
                                 .context = m_project.context(),
                                 .keeps_listings = true};
    m_start = std::make_shared<facts::Snapshot>(
        facts::take_snapshot(m_project.matrix, m_plan.tier, sources));
  }
  return *m_start;
}

const git::Status* WorkTreeWatcher::status_at_start() const {
  const bool is_scanned = m_start && m_start->checkout && m_start->checkout->status;
  return is_scanned ? &*m_start->checkout->status : nullptr;
}

void WorkTreeWatcher::begin_run(bool has_cells) {
  if (!may_be_edited()) {
    return;
  }
  if (has_cells) {
    m_made.emplace(m_project.matrix, start());
  }
  m_leftovers.emplace(m_plan, start(), m_fingerprints);
  m_leftovers->begin_run();
  if (const git::Status* status = status_at_start()) {
    m_tracked.use_index_of(*status);
  }
}

void WorkTreeWatcher::begin_watching() {
  try {
    if (start().checkout) {
      m_watcher.emplace(m_project.workspace, facts::repository_files(start()));
    }
  } catch (const InfraError& error) {
    log::warning("the cells are not observed: {}", error.what());
  }
}

std::shared_ptr<void> WorkTreeWatcher::begin_reading() {
  return m_watcher ? m_watcher->begin_own_reading() : nullptr;
}

void WorkTreeWatcher::end_run() {
  if (m_leftovers) {
    m_leftovers->end_run();
  }
}

std::optional<inputs::Paths> WorkTreeWatcher::tracked_files() {
  try {
    if (const auto files = m_tracked.now()) {
      return *files;
    }
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
  }
  return std::nullopt;
}

void WorkTreeWatcher::stages_ended(const matrix::Cell& cell) {
  if (m_made) {
    const auto reading = begin_reading();
    m_made->note(cell);
  }
}

bool WorkTreeWatcher::is_as_planned(const plan::PlannedCell& cell) {
  const auto reading = begin_reading();
  return cell.fingerprint &&
         (!may_be_edited() || value_or(m_fingerprints.now(), cell.id) == *cell.fingerprint);
}

std::optional<std::string> WorkTreeWatcher::rewritten_input(const matrix::Cell& cell,
                                                            double since) {
  if (!m_made) {
    return std::nullopt;
  }
  if (auto file = m_made->overwritten_input(cell)) {
    return file;
  }
  const facts::Writes writes(m_project.matrix, m_plan.tier, m_project.workspace,
                             m_project.matrix_file);
  return writes.rewritten_input(cell, since, m_tracked);
}

Strings WorkTreeWatcher::maybe_changed_since(double since) {
  const git::Status* status = status_at_start();
  return status ? status->maybe_changed_since(since) : facts::list_files(m_project.workspace);
}

std::optional<std::string> WorkTreeWatcher::find_input(const matrix::Cell& cell, Strings files,
                                                       Strings added_or_removed) {
  return facts::Writes(m_project.matrix, m_plan.tier, m_project.workspace, m_project.matrix_file)
      .find_input(cell, std::move(files), std::move(added_or_removed));
}

}  // namespace ci_driver::app
