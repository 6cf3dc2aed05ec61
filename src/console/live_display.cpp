#include "live_display.hpp"

#include <chrono>
#include <condition_variable>
#include <utility>

#include <unistd.h>

#include "ci_driver/process/signals.hpp"

namespace ci_driver::console {

LiveDisplay::LiveDisplay(Console& console, std::function<Progress()> current_progress)
    : m_console(console),
      m_current_progress(std::move(current_progress)),
      m_footer(console.fd()),
      m_redrawer([this](const std::stop_token& stop) { redraw_until(stop); }) {
  if (::isatty(STDERR_FILENO) == 1) {
    m_redirection.emplace(static_cast<ErrorStream&>(*this));
  }
  m_console.print_above(&m_footer);
}

LiveDisplay::~LiveDisplay() {
  m_console.print_above(nullptr);
}

void LiveDisplay::write_message(std::string_view lines) {
  m_footer.print(STDERR_FILENO, lines);
}

void LiveDisplay::show_bar(const ProgressBar& bar, std::string_view line) {
  const std::scoped_lock lock(m_bars_mutex);
  if (line.empty()) {
    m_bars.erase(&bar);
  } else {
    m_bars[&bar] = line;
  }
}

void LiveDisplay::redraw_until(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds period(100);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
    if (process::is_pending(SIGTSTP)) {
      m_footer.show({});
      m_suspension.let_through();
    }
    // After a signal, the process may have to exit without running any destructor.
    m_footer.show(process::caught_signal() == 0 ? render() : Strings());
  }
}

Strings LiveDisplay::render() {
  Progress progress = m_current_progress();
  const std::scoped_lock lock(m_bars_mutex);
  for (const auto& [bar, line] : m_bars) {
    progress.bars.push_back(line);
  }
  return render_progress(progress, m_footer.room(), m_console.paint());
}

}  // namespace ci_driver::console
