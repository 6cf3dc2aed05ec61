#pragma once

#include <optional>
#include <string>
#include <vector>

#include "course.hpp"

namespace ci_driver::run {

/// Judges whether a run of part of a cell may go on from a checkpoint. It changes nothing. Each
/// answer is a reason to start over: "stage 'install' has changed".
class CheckpointJudge {
public:
  /// `course` is what the run would do if it went on. The arguments must outlive this object.
  CheckpointJudge(const Run& run, const CellRef& cell, const CellPaths& paths,
                  const Checkpoint& checkpoint, const std::vector<StepOutline>& steps,
                  const std::vector<StepCourse>& course)
      : m_run(run),
        m_cell(cell),
        m_paths(paths),
        m_checkpoint(checkpoint),
        m_steps(steps),
        m_course(course),
        m_goal(run.choice_of(cell.index)->goal) {}

  /// Compares the matrix and the sources. `blank` is the checkpoint that starting over would give.
  [[nodiscard]] std::optional<std::string> why_outdated(const Checkpoint& blank) const;
  /// Compares the needs, and the files that earlier stages made. Call it once the needs are in
  /// place. `needs` has the form of `Checkpoint::needs`.
  [[nodiscard]] std::optional<std::string> why_disturbed(const StringMap& needs) const;

private:
  [[nodiscard]] std::optional<std::string> why_stage_differs(const matrix::Step& step,
                                                             std::size_t position) const;
  [[nodiscard]] std::optional<std::string> find_removed_stage() const;
  [[nodiscard]] bool does_user_build() const;
  [[nodiscard]] std::optional<std::string> find_unbuilt_edit() const;
  /// The stages that prepared for the goal, and that would not run again.
  [[nodiscard]] std::vector<const StageRecord*> relied_on() const;

  const Run& m_run;
  CellRef m_cell;
  const CellPaths& m_paths;
  const Checkpoint& m_checkpoint;
  const std::vector<StepOutline>& m_steps;
  const std::vector<StepCourse>& m_course;
  std::size_t m_goal;
};

/// When another cell of this workspace was last at work, in seconds since 1970; or zero.
[[nodiscard]] double when_others_last_ran(const CellPaths& paths);

}  // namespace ci_driver::run
