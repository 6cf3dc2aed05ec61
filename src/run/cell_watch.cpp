#include "cell_watch.hpp"

#include <utility>

namespace ci_driver::run {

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
  m_watch->command_starts(script);
  const std::unique_ptr<observe::Watch, void (*)(observe::Watch*)> running(
      m_watch.get(), [](observe::Watch* watch) { watch->command_ended(); });
  return run();
}

void CellWatch::finish(const LearntInputs& by_caches, results::Result& result) {
  if (const auto watch = std::move(m_watch)) {
    m_watcher->learn(m_cell, watch->finish(), by_caches, result);
  }
}

}  // namespace ci_driver::run
