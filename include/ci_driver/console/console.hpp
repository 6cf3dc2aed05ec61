#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "ci_driver/base/handle.hpp"
#include "ci_driver/base/terminal.hpp"

namespace ci_driver::console {

class Footer;

/// Writes the text of a run to a terminal or a log. Any number of threads may call it.
///
/// In Actions, all text is written between `stop-commands` markers: the runner would obey a
/// command that a test printed, anywhere in a line.
class Console {
public:
  struct Options {
    int fd;
    Painter paint = {};
    bool uses_workflow_commands = false;
    bool quiet = false;
    bool can_redraw = false;  ///< `fd` is a terminal that can move its cursor.
  };

  explicit Console(Options options);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  [[nodiscard]] int fd() const { return m_options.fd; }
  [[nodiscard]] const Painter& paint() const { return m_options.paint; }
  [[nodiscard]] bool uses_workflow_commands() const { return m_options.uses_workflow_commands; }
  /// Whether a person is watching, on a terminal that can be redrawn.
  [[nodiscard]] bool is_interactive() const {
    return m_options.can_redraw && !m_options.quiet && !m_options.uses_workflow_commands;
  }
  /// Whether a signal came while nobody was reading. All text since was dropped.
  [[nodiscard]] bool is_abandoned() const { return m_is_abandoned; }
  /// Writes a command's output as it is.
  void write(std::string_view text);
  /// Writes a line of the driver's own.
  void say(Tone tone, std::string_view text);
  /// Writes a workflow command. Outside Actions it is dropped.
  void command(std::string_view name, std::string_view data = {}, const StringMap& properties = {});
  /// Sends all later text through `footer`, or straight to the terminal again if it is null.
  void print_above(Footer* footer);

private:
  void put(std::string_view text);
  void end_line();
  void set_commands(bool obeyed);

  Options m_options;
  Fd m_unblocked;
  Footer* m_footer = nullptr;
  bool m_is_abandoned = false;
  std::mutex m_mutex;
  std::string m_token;
  bool m_commands_obeyed = true;
  bool m_at_line_start = true;
};

/// Writes one command's output to the console. With a label, it writes only whole lines, each after
/// the label, so that commands can run side by side.
class Channel {
public:
  Channel(Console& console, const std::string& label);

  void write(std::string_view text);
  void flush();

private:
  Console& m_console;
  std::string m_prefix;
  std::string m_partial;
};

}  // namespace ci_driver::console
