#include "ci_driver/base/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "ci_driver/base/files.hpp"

namespace ci_driver {

void ProgressBar::show(std::size_t done, std::size_t total) {
  constexpr std::size_t width = 30;
  const bool is_due =
      !m_since_drawn || m_since_drawn->elapsed() > std::chrono::milliseconds(50) || done == total;
  if (m_is_visible && is_due && total > 0) {
    write_all(STDERR_FILENO,
              fmt::format("\r[{:<{}}] {}/{} {}", std::string(width * done / total, '='), width,
                          done, total, m_unit));
    m_since_drawn.emplace();
  }
}

void ProgressBar::clear() {
  if (m_since_drawn) {
    write_all(STDERR_FILENO, "\r\x1b[K");
    m_since_drawn.reset();
  }
}

}  // namespace ci_driver
