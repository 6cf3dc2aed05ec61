#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace ci_driver {

/// What the process exits with. A signal N gives 128 + N.
enum class ExitCode { good = 0, failed = 1, user_error = 2, infra_error = 3 };

/// A mistake in the call, the matrix or a trailer: the user can mend it.
class UserError : public std::runtime_error {
public:
  template <typename... Args>
  explicit UserError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A fault of the machine or of a service: not the change's doing.
class InfraError : public std::runtime_error {
public:
  template <typename... Args>
  explicit InfraError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A mistake inside one piece of text, such as a pattern or an expression.
class SyntaxError : public UserError {
public:
  SyntaxError(std::size_t offset, std::size_t length, const std::string& message)
      : UserError("{}", message), offset(offset), length(length) {}

  std::size_t offset;
  std::size_t length;
};

/// The operating system's words for the current `errno`.
[[nodiscard]] std::string errno_text();

}  // namespace ci_driver
