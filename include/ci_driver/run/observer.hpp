#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/plan/plan.hpp"
#include "ci_driver/results/log_lines.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::run {

/// The cell that an event is about.
struct CellRef {
  std::size_t index;  ///< Its position in the matrix, and so in the plan.
  const matrix::Cell& definition;
  const plan::PlannedCell& planned;
};

/// The command that an event is about.
struct CommandRef {
  CellRef cell;
  std::string name;   ///< Names its log, and is unique in the cell.
  std::string label;  ///< Its item of `each`, if it has one.
};

/// Watches a run, to print it or to record it. An observer overrides the events that it cares
/// about.
///
/// Cells run side by side, and so do the items of an `each`, so events come from several threads at
/// once. A cell's own start and end come on one thread. They also come for a need that was not
/// scheduled but has to be rebuilt, between the start and the end of the cell that needs it.
class RunObserver {
public:
  RunObserver() = default;
  RunObserver(const RunObserver&) = delete;
  RunObserver& operator=(const RunObserver&) = delete;
  virtual ~RunObserver() = default;

  /// The run is held up by another one in the same workspace.
  virtual void run_waits(const std::string& /*why*/) {}
  /// These cells are scheduled, with needs first. This comes before any event about a cell.
  virtual void run_started(const std::vector<CellRef>& /*cells*/) {}

  /// The cell is not run, because an earlier pass stands for it. No other event is about this cell.
  virtual void cell_reused(const CellRef& /*cell*/, const results::ResultFolder& /*pass*/) {}
  /// The cell is about to be set up. If this throws, the cell ends with that error and runs
  /// nothing.
  virtual void cell_started(const CellRef& /*cell*/) {}
  /// An error outside the stages, such as a need that is missing, ends the cell early.
  virtual void cell_aborted(const CellRef& /*cell*/, const std::string& /*reason*/) {}
  /// The cell's result is written, and its folder is free of secrets. This follows every
  /// `cell_started`, even one that threw. If this throws, the run ends with that error.
  virtual void cell_ended(const CellRef& /*cell*/, const results::ResultFolder& /*finished*/) {}

  /// One of the job's stages starts, or a command that installs its wheels.
  virtual void stage_started(const CellRef& /*cell*/, const std::string& /*name*/) {}
  virtual void stage_ended(const CellRef& /*cell*/, const results::StageResult& /*stage*/) {}
  /// Follows `stage_ended` for one of the job's stages that did not pass.
  virtual void stage_failed(const CellRef& /*cell*/, const results::StageResult& /*stage*/) {}

  /// The next piece of a command's output, with secrets masked. It may end within a line.
  virtual void output(const CommandRef& /*command*/, std::string_view /*text*/) {}
  virtual void output_ended(const CommandRef& /*command*/) {}
  /// A command has declared a secret with `::add-mask::`.
  virtual void secret_announced(std::string_view /*secret*/) {}
  /// The log of a command that failed has this error.
  virtual void compiler_error(const results::CompilerError& /*error*/) {}

  /// Something that the user may not expect: a wait, a retry, a cache that is not stored.
  virtual void notice(const CellRef& /*cell*/, const std::string& /*text*/) {}
  /// Routine progress: where a cache came from, which GPU was leased.
  virtual void progress(const CellRef& /*cell*/, const std::string& /*text*/) {}
};

/// Passes each event to several observers, in order. If one throws, the rest are still told, and
/// then the first error is thrown.
class Observers final : public RunObserver {
public:
  /// The observers must outlive this object.
  explicit Observers(std::vector<RunObserver*> observers) : m_observers(std::move(observers)) {}

  void run_waits(const std::string& why) override;
  void run_started(const std::vector<CellRef>& cells) override;
  void cell_reused(const CellRef& cell, const results::ResultFolder& pass) override;
  void cell_started(const CellRef& cell) override;
  void cell_aborted(const CellRef& cell, const std::string& reason) override;
  void cell_ended(const CellRef& cell, const results::ResultFolder& finished) override;
  void stage_started(const CellRef& cell, const std::string& name) override;
  void stage_ended(const CellRef& cell, const results::StageResult& stage) override;
  void stage_failed(const CellRef& cell, const results::StageResult& stage) override;
  void output(const CommandRef& command, std::string_view text) override;
  void output_ended(const CommandRef& command) override;
  void secret_announced(std::string_view secret) override;
  void compiler_error(const results::CompilerError& error) override;
  void notice(const CellRef& cell, const std::string& text) override;
  void progress(const CellRef& cell, const std::string& text) override;

private:
  void tell_all(const std::function<void(RunObserver&)>& tell) const;

  std::vector<RunObserver*> m_observers;
};

}  // namespace ci_driver::run
