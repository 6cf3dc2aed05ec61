#pragma once

#include <string_view>

namespace ci_driver {

class ProgressBar;

/// Shows log messages and progress bars. The default one writes them straight to standard error. A
/// display that redraws part of the terminal redirects them to itself, so that nothing writes over
/// it.
class ErrorStream {
public:
  ErrorStream() = default;
  ErrorStream(const ErrorStream&) = delete;
  ErrorStream& operator=(const ErrorStream&) = delete;
  virtual ~ErrorStream() = default;

  /// Writes whole lines.
  virtual void write_message(std::string_view lines) = 0;
  /// Replaces what `bar` last showed with `line`. An empty line removes the bar.
  virtual void show_bar(const ProgressBar& bar, std::string_view line) = 0;
};

/// The process's ErrorStream. Any thread may call it.
[[nodiscard]] ErrorStream& error_stream();

/// Passes every call of `error_stream()` to `target`, one call at a time, for as long as it exists.
class ErrorRedirection {
public:
  explicit ErrorRedirection(ErrorStream& target);
  ErrorRedirection(const ErrorRedirection&) = delete;
  ErrorRedirection& operator=(const ErrorRedirection&) = delete;
  ~ErrorRedirection();

private:
  ErrorStream* m_previous;
};

}  // namespace ci_driver
