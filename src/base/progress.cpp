#include "ci_driver/base/progress.hpp"

#include <fmt/core.h>

#include "ci_driver/base/error_stream.hpp"

namespace ci_driver {

void ProgressBar::show(std::size_t done, std::size_t total) {
  constexpr std::size_t width = 30;
  const bool is_due =
      !m_since_drawn || m_since_drawn->elapsed() > std::chrono::milliseconds(50) || done == total;
  if (m_is_visible && is_due && total > 0) {
    error_stream().show_bar(
        *this, fmt::format("[{:<{}}] {}/{} {}", std::string(width * done / total, '='), width, done,
                           total, m_unit));
    m_since_drawn.emplace();
  }
}

void ProgressBar::clear() {
  if (m_since_drawn) {
    error_stream().show_bar(*this, "");
    m_since_drawn.reset();
  }
}

}  // namespace ci_driver
