#pragma once

#include <memory>
#include <optional>

#include "ci_driver/app/project.hpp"
#include "ci_driver/facts/current_fingerprints.hpp"
#include "ci_driver/facts/leftovers.hpp"
#include "ci_driver/facts/made_files.hpp"
#include "ci_driver/git/tracked_files.hpp"
#include "ci_driver/observe/watcher.hpp"
#include "ci_driver/run/work_tree.hpp"

namespace ci_driver::app {

/// Watches the workspace during one run, and tells the user's edits from what the cells write. If
/// the plan is for a commit, nobody edits, and so it reads nothing but git's index.
class WorkTreeWatcher final : public run::WorkTree {
public:
  /// Reads nothing yet. `project` and `plan` must outlive this object. `start` may be null.
  WorkTreeWatcher(const Project& project, const plan::Plan& plan,
                  std::shared_ptr<facts::Snapshot> start);

  /// The files as they are before any cell starts. It scans them, unless it was given them, and so
  /// must first be called before then.
  [[nodiscard]] facts::Snapshot& start();
  /// Notes the files as they are before any cell starts.
  void begin_run(bool has_cells);
  /// Call it after `begin_run`, for a run whose cells are to be observed.
  void begin_watching();
  /// Null before `begin_watching`, and outside a repository.
  [[nodiscard]] observe::Watcher* watcher() { return m_watcher ? &*m_watcher : nullptr; }
  [[nodiscard]] const facts::Leftovers* leftovers() const {
    return m_leftovers ? &*m_leftovers : nullptr;
  }
  /// Records what the cells left behind, so that `report` does not take it for edits.
  void end_run();

  [[nodiscard]] std::optional<inputs::Paths> tracked_files() override;
  [[nodiscard]] std::shared_ptr<void> begin_reading() override;
  void stages_ended(const matrix::Cell& cell) override;
  [[nodiscard]] bool is_as_planned(const plan::PlannedCell& cell) override;
  [[nodiscard]] std::optional<std::string> rewritten_input(const matrix::Cell& cell,
                                                           double since) override;
  [[nodiscard]] Strings maybe_changed_since(double since) override;
  [[nodiscard]] std::optional<std::string> find_input(const matrix::Cell& cell, Strings files,
                                                      Strings added_or_removed) override;

private:
  [[nodiscard]] bool may_be_edited() const { return m_project.context().uses_work_tree; }
  /// The scan of the work tree at the start, or null.
  [[nodiscard]] const git::Status* status_at_start() const;

  const Project& m_project;
  const plan::Plan& m_plan;
  std::shared_ptr<facts::Snapshot> m_start;
  facts::CurrentFingerprints m_fingerprints;
  git::TrackedFiles m_tracked;
  std::optional<observe::Watcher> m_watcher;
  // These are set by `begin_run`, if files may be edited.
  std::optional<facts::MadeFiles> m_made;
  std::optional<facts::Leftovers> m_leftovers;
};

}  // namespace ci_driver::app
