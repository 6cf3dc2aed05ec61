#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "ci_driver/console/console.hpp"
#include "ci_driver/run/observer.hpp"

namespace ci_driver::console {

/// Prints a run as plain lines: a heading for each cell and stage, the output, and how it ended.
class TerminalLog : public run::RunObserver {
public:
  TerminalLog(Console& console, bool labels_cells)
      : m_console(console), m_labels_cells(labels_cells) {}

  void run_waits(const std::string& why) override;
  void cell_reused(const run::CellRef& cell, const results::ResultFolder& pass) override;
  void cell_started(const run::CellRef& cell) override;
  void stage_started(const run::CellRef& cell, const std::string& name) override;
  void stage_ended(const run::CellRef& cell, const results::StageResult& stage) override;
  void output(const run::CommandRef& command, std::string_view text) override;
  void output_ended(const run::CommandRef& command) override;
  void notice(const run::CellRef& cell, const std::string& text) override;
  void progress(const run::CellRef& cell, const std::string& text) override;

protected:
  [[nodiscard]] Console& console() const { return m_console; }
  [[nodiscard]] bool labels_cells() const { return m_labels_cells; }

private:
  [[nodiscard]] std::string labelled(const run::CellRef& cell, const std::string& text) const;
  [[nodiscard]] Channel& channel_of(const run::CommandRef& command);

  Console& m_console;
  bool m_labels_cells;
  std::mutex m_mutex;
  /// Of the commands that are running, by cell and name.
  std::map<std::pair<std::size_t, std::string>, Channel> m_channels;
};

}  // namespace ci_driver::console
