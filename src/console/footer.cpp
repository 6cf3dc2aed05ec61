#include "footer.hpp"

#include <utility>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ci_driver/base/files.hpp"

namespace ci_driver::console {
namespace {

constexpr const char* k_save_cursor = "\0337";  // With its colours.
constexpr const char* k_restore_cursor = "\0338";
constexpr const char* k_scroll_down = "\033D";  // Keeps the column, and scrolls at the bottom.
constexpr const char* k_next_row = "\r\033[B";  // Never scrolls.
constexpr const char* k_erase_below = "\033[J";
constexpr const char* k_no_colours = "\033[m";
constexpr const char* k_wrap_off = "\033[?7l";
constexpr const char* k_wrap_on = "\033[?7h";

Area size_of_terminal(int terminal) {
  winsize size{};
  const bool is_known =
      ::ioctl(terminal, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0;
  return is_known ? Area{size.ws_col, size.ws_row} : Area{80, 24};
}

bool is_background_job(int terminal) {
  const pid_t foreground = ::tcgetpgrp(terminal);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

Area Footer::room() const {
  const Area size = size_of_terminal(m_terminal);
  return {size.columns - 1, size.rows / 2};  // Terminals differ about the last column.
}

void Footer::show(Strings rows) {
  const std::scoped_lock lock(m_mutex);
  if (m_is_drawn && rows == m_rows) {
    return;
  }
  m_rows = std::move(rows);
  const std::string erasure = erase();
  write_all(m_terminal, erasure + draw());
}

void Footer::print(int fd, std::string_view text) {
  const std::scoped_lock lock(m_mutex);
  const std::string erasure = erase();
  m_last_line.add(text);
  // One write keeps the footer from flickering.
  if (fd == m_terminal) {
    write_all(fd, fmt::format("{}{}{}", erasure, text, draw()));
  } else {
    write_all(m_terminal, erasure);
    write_all(fd, text);
    write_all(m_terminal, draw());
  }
}

std::string Footer::erase() {
  if (!std::exchange(m_is_drawn, false) || is_background_job(m_terminal)) {
    return "";
  }
  // An empty line is erased too, for the echo of what was typed there, such as ^C. Erased cells
  // take the current background colour, which a stage may have left set.
  const bool is_empty = m_last_line.is_empty();
  return fmt::format("{}{}{}{}{}{}", is_empty ? "\r" : "", k_save_cursor, k_no_colours,
                     is_empty ? "" : k_next_row, k_erase_below, k_restore_cursor);
}

std::string Footer::draw() {
  const Area size = size_of_terminal(m_terminal);
  // One empty row comes before the footer. The cursor's own row serves, if it is empty.
  const std::size_t gap = m_last_line.is_empty() ? 0 : 1;
  const std::size_t height = gap + m_rows.size();
  if (m_rows.empty() || height >= size.rows || !m_last_line.can_be_interrupted(size.columns) ||
      is_background_job(m_terminal)) {
    return "";
  }
  m_is_drawn = true;

  // A saved position does not scroll with the text, so the room is made before it is saved.
  std::string codes;
  for (std::size_t row = 0; row < height; ++row) {
    codes += k_scroll_down;
  }
  codes += fmt::format("\033[{}A{}{}{}{}", height, k_save_cursor, k_no_colours, k_wrap_off,
                       gap > 0 ? k_next_row : "");
  for (const std::string& row : m_rows) {
    codes.append(k_next_row).append(row);
  }
  return codes + k_wrap_on + k_restore_cursor;
}

}  // namespace ci_driver::console
