#include "ci_driver/base/error_stream.hpp"

#include <mutex>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "ci_driver/base/files.hpp"

namespace ci_driver {
namespace {

class StandardError final : public ErrorStream {
public:
  void write_message(std::string_view lines) override {
    const std::scoped_lock lock(m_mutex);
    if (m_target != nullptr) {
      m_target->write_message(lines);
    } else {
      write_all(STDERR_FILENO, lines);
    }
  }

  void show_bar(const ProgressBar& bar, std::string_view line) override {
    const std::scoped_lock lock(m_mutex);
    if (m_target != nullptr) {
      m_target->show_bar(bar, line);
    } else {
      write_all(STDERR_FILENO, fmt::format("\r{}\x1b[K", line));
    }
  }

  /// Returns the previous target.
  ErrorStream* redirect(ErrorStream* target) {
    const std::scoped_lock lock(m_mutex);
    return std::exchange(m_target, target);
  }

private:
  std::mutex m_mutex;
  ErrorStream* m_target = nullptr;
};

StandardError& standard_error() {
  static StandardError instance;
  return instance;
}

}  // namespace

ErrorStream& error_stream() {
  return standard_error();
}

ErrorRedirection::ErrorRedirection(ErrorStream& target)
    : m_previous(standard_error().redirect(&target)) {}

ErrorRedirection::~ErrorRedirection() {
  standard_error().redirect(m_previous);
}

}  // namespace ci_driver
