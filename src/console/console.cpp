#include "ci_driver/console/console.hpp"

#include <random>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/github/runner.hpp"
#include "ci_driver/process/signals.hpp"
#include "footer.hpp"

namespace ci_driver::console {

Console::Console(Options options) : m_options(options) {
  // A pipe of our own opening can be non-blocking without upsetting the others who write to it.
  const fs::path path = fmt::format("/proc/self/fd/{}", options.fd);
  if (std::error_code ignored; fs::is_fifo(path, ignored)) {
    m_unblocked = Fd(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  }
  std::random_device random;
  m_token = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

Console::~Console() {
  end_line();
  set_commands(true);
}

void Console::put(std::string_view text) {
  constexpr int timeout_ms = 500;
  m_at_line_start = text.empty() ? m_at_line_start : text.ends_with('\n');
  if (m_footer != nullptr && !text.empty()) {
    m_footer->print(m_options.fd, text);
    return;
  }
  pollfd out{.fd = m_unblocked ? m_unblocked.get() : m_options.fd, .events = POLLOUT, .revents = 0};
  while (!text.empty() && !m_is_abandoned) {
    if (const ssize_t count = ::write(out.fd, text.data(), text.size()); count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      m_is_abandoned = ::poll(&out, 1, timeout_ms) == 0 && process::caught_signal() != 0;
    } else if (errno != EINTR) {
      return;  // Nobody reads any more. The logs still have it.
    }
  }
}

void Console::end_line() {
  put(m_at_line_start ? "" : "\n");
}

void Console::set_commands(bool obeyed) {
  if (m_options.uses_workflow_commands && obeyed != m_commands_obeyed) {
    end_line();
    put(obeyed ? "::" : "::stop-commands::");
    put(m_token);
    put(obeyed ? "::\n" : "\n");
    m_commands_obeyed = obeyed;
  }
}

void Console::write(std::string_view text) {
  if (!m_options.quiet && !text.empty()) {
    const std::scoped_lock lock(m_mutex);
    set_commands(false);
    put(text);
  }
}

void Console::say(Tone tone, std::string_view text) {
  if (!m_options.quiet) {
    const std::scoped_lock lock(m_mutex);
    end_line();
    const std::string line = printable(text);
    set_commands(!contains(line, "::") && !contains(line, "##["));
    put(paint()(tone, line) + "\n");
  }
}

void Console::command(std::string_view name, std::string_view data, const StringMap& properties) {
  if (m_options.uses_workflow_commands) {
    const std::scoped_lock lock(m_mutex);
    end_line();
    set_commands(true);
    put(github::command(name, data, properties));
  }
}

void Console::print_above(Footer* footer) {
  const std::scoped_lock lock(m_mutex);
  m_footer = footer;
}

Channel::Channel(Console& console, const std::string& label)
    : m_console(console),
      m_prefix(label.empty() ? ""
                             : console.paint()(Tone::faint, "[" + printable(label) + "]") + " ") {}

void Channel::write(std::string_view text) {
  constexpr std::size_t longest_line = 65536;
  if (m_prefix.empty()) {
    m_console.write(text);
    return;
  }
  std::string lines;
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines.append(m_prefix).append(m_partial).append(text.substr(0, end + 1));
    m_partial.clear();
    text.remove_prefix(end + 1);
  }
  m_console.write(lines);
  if (m_partial.append(text).size() > longest_line) {
    flush();
  }
}

void Channel::flush() {
  if (!m_partial.empty()) {
    m_console.write(m_prefix + std::exchange(m_partial, {}) + "\n");
  }
}

}  // namespace ci_driver::console
