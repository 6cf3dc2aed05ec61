#pragma once

#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "ci_driver/base/terminal.hpp"

/// Messages for a person, on standard error. Results go to standard output instead.
namespace ci_driver::log {

enum class Level { debug, info, warning, error };

void configure(Level least, Painter paint);
void write(Level level, std::string_view message);

template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ci_driver::log
