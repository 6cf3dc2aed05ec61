#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "ci_driver/base/error_stream.hpp"
#include "ci_driver/console/console.hpp"
#include "ci_driver/console/progress_view.hpp"
#include "ci_driver/process/blocked_signals.hpp"
#include "footer.hpp"

namespace ci_driver::console {

/// Redraws a run's progress in a Footer ten times a second, from a thread of its own. While it
/// exists, the console's text and log messages are printed above the footer, and progress bars
/// become rows of it. Make it before the run's other threads, so that they hold back Ctrl-Z too.
class LiveDisplay final : private ErrorStream {
public:
  LiveDisplay(Console& console, std::function<Progress()> current_progress);
  ~LiveDisplay() override;

private:
  void write_message(std::string_view lines) override;
  void show_bar(const ProgressBar& bar, std::string_view line) override;

  void redraw_until(const std::stop_token& stop);
  [[nodiscard]] Strings render();

  Console& m_console;
  std::function<Progress()> m_current_progress;
  std::mutex m_bars_mutex;
  std::map<const ProgressBar*, std::string> m_bars;
  // These end in the reverse order: nothing may draw once the footer is erased.
  process::BlockedSignals m_suspension{SIGTSTP};  ///< Ctrl-Z waits until the footer is erased.
  Footer m_footer;
  std::optional<ErrorRedirection> m_redirection;
  std::jthread m_redrawer;
};

}  // namespace ci_driver::console
