#pragma once

#include <functional>

#include "cell_setup.hpp"

namespace ci_driver::run {

/// Tells people, and the Actions runner, how a cell is going.
class StatusPrinter {
public:
  StatusPrinter(const CellSetup& setup, Console& console) : m_setup(setup), m_console(console) {}

  void say(Tone tone, const std::string& text);
  /// Says where this run differs from what the matrix asks for.
  void give_notices();
  /// Runs `work` under a heading, in a log group where cells do not run side by side.
  results::StageResult under_heading(const std::string& name,
                                     const std::function<results::StageResult()>& work);
  void annotate(const results::StageResult& stage);

private:
  const CellSetup& m_setup;
  Console& m_console;
};

}  // namespace ci_driver::run
