#pragma once

#include "terminal_log.hpp"

namespace ci_driver::console {

/// Prints a run for the Actions runner: the terminal's lines, with annotations for what failed.
/// Each stage is a log group, unless cells run side by side, as groups cannot overlap.
class ActionsLog final : public TerminalLog {
public:
  using TerminalLog::TerminalLog;

  void cell_aborted(const run::CellRef& cell, const std::string& reason) override;
  void stage_started(const run::CellRef& cell, const std::string& name) override;
  void stage_ended(const run::CellRef& cell, const results::StageResult& stage) override;
  void stage_failed(const run::CellRef& cell, const results::StageResult& stage) override;
  void secret_announced(std::string_view secret) override;
  void compiler_error(const results::CompilerError& error) override;
};

}  // namespace ci_driver::console
