#include "cell_watch.hpp"

#include <utility>

namespace ci_driver::run {
namespace {

class RunningCommand {
public:
  RunningCommand(observe::Watch& watch, const std::string& script) : m_watch(watch) {
    m_watch.command_starts(script);
  }
  RunningCommand(const RunningCommand&) = delete;
  RunningCommand& operator=(const RunningCommand&) = delete;
  ~RunningCommand() { m_watch.command_ended(); }

private:
  observe::Watch& m_watch;
};

}  // namespace

process::Outcome CellWatch::during(const process::Command& command, const std::string& script,
                                   const std::function<process::Outcome()>& run) {
  if (m_watcher) {
    const std::scoped_lock lock(m_mutex);
    if (!std::exchange(m_has_started, true)) {
      m_watch = m_watcher->watch(m_cell, command.env);
    }
  }
  if (!m_watch) {
    return run();
  }
  const RunningCommand running(*m_watch, script);
  return run();
}

void CellWatch::finish(const LearntInputs& by_caches, results::Result& result) {
  if (const auto watch = std::move(m_watch)) {
    m_watcher->learn(m_cell, watch->finish(), by_caches, result);
  }
}

}  // namespace ci_driver::run
