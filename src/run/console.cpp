#include "ci_driver/run/console.hpp"

#include <random>

#include <fmt/core.h>

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/github/runner.hpp"

namespace ci_driver::run {

Console::Console(Options options) : m_options(options) {
  std::random_device random;
  m_token = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

Console::~Console() {
  end_line();
  set_commands(true);
}

void Console::put(std::string_view text) {
  if (!text.empty()) {
    write_all(m_options.fd, text);  // If nobody reads any more, the logs still have it.
    m_at_line_start = text.ends_with('\n');
  }
}

void Console::end_line() {
  put(m_at_line_start ? "" : "\n");
}

void Console::set_commands(bool obeyed) {
  if (m_options.in_actions && obeyed != m_commands_obeyed) {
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
  if (m_options.in_actions) {
    const std::scoped_lock lock(m_mutex);
    end_line();
    set_commands(true);
    put(github::command(name, data, properties));
  }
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

}  // namespace ci_driver::run
