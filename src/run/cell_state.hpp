#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint_judge.hpp"
#include "ci_driver/run/secrets.hpp"

namespace ci_driver::run {

/// Looks after a cell's checkpoint: it finds out whether a run may go on from the last one, and
/// notes each stage so that the next run can. Making one changes nothing.
class CellState {
public:
  /// `environment` must be as it is before any stage.
  CellState(const Run& run, const CellRef& cell, const CellPaths& paths,
            const CellEnvironment& environment, const Secrets& secrets);

  /// Takes up the last run's checkpoint, if only part of the cell is to run and the checkpoint fits
  /// the matrix and the sources. Returns whether it did.
  [[nodiscard]] bool take_up();
  /// Checks the rest, once the needs are in place. If this fails, `start_over` must follow.
  [[nodiscard]] bool confirm(const StringMap& needs);
  /// Empties the work folder, and forgets every stage.
  void start_over();
  /// Says what the run goes on from, or why it does not. Empty if there is nothing to say.
  [[nodiscard]] std::string describe() const;

  /// Whether no other cell has been at the needs' files since this one had them.
  [[nodiscard]] bool is_last_to_have_run() const;
  [[nodiscard]] const Checkpoint& checkpoint() const { return m_checkpoint; }
  [[nodiscard]] const StepCourse& course_of(std::size_t position) const {
    return m_course[position];
  }

  // A run calls these as it goes. Each leaves a checkpoint that is true if the run is then killed.

  void inputs_are_ready(StringMap needs, std::vector<results::Package> packages);
  void stage_starts(const matrix::Step& step, std::size_t position);
  void stage_ended(std::size_t position, const results::StageResult& stage, Exports exports);
  void stages_ended();

private:
  [[nodiscard]] CheckpointJudge judge() const;
  void plan();
  void forget_earlier_run_of(std::size_t position, const StageRecord& starting);
  void note_sources();
  void forget_secrets();
  void save();

  const Run& m_run;
  CellRef m_cell;
  const CellPaths& m_paths;
  const Secrets& m_secrets;
  const CellChoice* m_choice;
  /// False for a whole run in Actions, and once a stage has removed the work folder.
  bool m_is_kept;
  Checkpoint m_blank;
  Checkpoint m_checkpoint;
  std::optional<Checkpoint> m_found;  ///< As the last run left it, even if it is not taken up.
  std::vector<StepOutline> m_steps;   ///< Empty for a whole run.
  std::vector<StepCourse> m_course;
  std::optional<double> m_last_saved;  ///< Of the checkpoint that is taken up.
  std::optional<std::string> m_why_not;
  std::optional<StageRecord> m_running;  ///< Set while a stage runs that is to be recorded.
  std::size_t m_secrets_announced = 0;
  std::vector<std::size_t> m_prepared;  ///< The positions of this run's preparing stages.
};

}  // namespace ci_driver::run
