#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "ci_driver/base/duration.hpp"

namespace ci_driver {

/// One line on standard error that redraws itself.
class ProgressBar {
public:
  ProgressBar(std::string unit, bool is_visible)
      : m_unit(std::move(unit)), m_is_visible(is_visible) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(std::size_t done, std::size_t total);
  void clear();

private:
  std::string m_unit;
  bool m_is_visible;
  std::optional<Stopwatch> m_since_drawn;
};

}  // namespace ci_driver
