#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace ci_driver {

/// What the process exits with. A signal N gives 128 + N.
enum class ExitCode { good = 0, failed = 1, mistake = 2, fault = 3 };

/// A mistake in the call, the matrix or a trailer: the user can mend it.
class Mistake : public std::runtime_error {
public:
  template <typename... Args>
  explicit Mistake(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A fault of the machine or of a service: not the change's doing.
class Fault : public std::runtime_error {
public:
  template <typename... Args>
  explicit Fault(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A mistake inside one piece of text, such as a pattern or an expression.
class SyntaxError : public Mistake {
public:
  SyntaxError(std::size_t offset, std::size_t length, const std::string& message)
      : Mistake("{}", message), offset(offset), length(length) {}

  std::size_t offset;
  std::size_t length;
};

/// The operating system's words for the current `errno`.
[[nodiscard]] std::string errno_text();

}  // namespace ci_driver
