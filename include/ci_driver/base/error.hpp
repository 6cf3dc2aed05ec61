#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace ci_driver {

/// What the process exits with. A signal N gives 128 + N.
enum class ExitCode { good = 0, failed = 1, user_error = 2, infra_error = 3 };

/// An error that the user can fix, in the command line, the matrix or a trailer.
class UserError : public std::runtime_error {
public:
  template <typename... Args>
  explicit UserError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A failure of the machine or of a service, which the change under test did not cause.
class InfraError : public std::runtime_error {
public:
  template <typename... Args>
  explicit InfraError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A UserError at a known position within one piece of text, such as a pattern or an expression.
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
