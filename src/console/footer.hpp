#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"
#include "ci_driver/console/last_line.hpp"
#include "ci_driver/console/progress_view.hpp"

namespace ci_driver::console {

/// Keeps a few rows at the bottom of a terminal's scrolling output. All of that output must go
/// through `print`. Any number of threads may call it.
///
/// After each drawing, the cursor goes back to the end of the output. So an unfinished line goes on
/// where it stopped, and the footer is erased as "all that is below the cursor", which stays true
/// when a resize rewraps it. In a background job it draws nothing, as the screen is the shell's.
class Footer {
public:
  explicit Footer(int terminal) : m_terminal(terminal) {}
  Footer(const Footer&) = delete;
  Footer& operator=(const Footer&) = delete;
  ~Footer() { show({}); }

  /// The room that it has now: half the terminal's height.
  [[nodiscard]] Area room() const;
  /// Replaces the rows. No rows remove the footer.
  void show(Strings rows);
  /// Writes `text` above the footer, through `fd`.
  void print(int fd, std::string_view text);

private:
  // These return what the terminal must be sent.
  [[nodiscard]] std::string erase();
  [[nodiscard]] std::string draw();

  int m_terminal;
  std::mutex m_mutex;
  Strings m_rows;
  LastLine m_last_line;
  bool m_is_drawn = false;
};

}  // namespace ci_driver::console
