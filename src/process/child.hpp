#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include <sys/types.h>

#include "ci_driver/process/command.hpp"
#include "supervisor.hpp"

namespace ci_driver::process {

/// A command that runs under its supervisor. Destroying the Child ends the command and waits until
/// it has gone.
class Child {
public:
  Child(const Command& command, const fs::path& program, Mode mode);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Hands a detached command's output to `on_output` until the command ends.
  Outcome follow(std::optional<Duration> idle_timeout,
                 const std::function<void(std::string_view)>& on_output);

  /// A descriptor that is readable when the supervisor has a report.
  [[nodiscard]] int reports() const { return m_control_socket.get(); }
  /// Waits for the supervisor's next report. Throws an InfraError if the supervisor was killed.
  [[nodiscard]] Report next_report() const;

private:
  void stop() const;
  /// Whether there was any output.
  bool pass_on(std::span<char> buffer, const std::function<void(std::string_view)>& on_output);

  pid_t m_supervisor;
  Fd m_output;
  Fd m_control_socket;
};

}  // namespace ci_driver::process
