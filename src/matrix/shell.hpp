#pragma once

#include <string_view>
#include <vector>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::matrix {

/// How a shell reads the text at some place in a script.
enum class Quoting {
  none,
  single,         ///< '...'
  ansi_c,         ///< $'...'
  expanding,      ///< "...", arithmetic, or a here-document
  verbatim_text,  ///< A here-document whose marker is quoted.
};

/// A POSIX or Bash script, taken apart without being run.
struct ShellScript {
  /// The words of each simple command, unquoted. A command substitution is a command of its own,
  /// and `$_` in its word. An array or a here-document is the arguments of the command `:`.
  std::vector<Strings> commands;
  Quoting ends_in = Quoting::none;
  /// The innermost command that the script ends in. A here-document is its last two words: `<<`
  /// and the text.
  Strings open_command;
};

/// Splits a script into commands. It accepts any text, even one that ends inside a quotation.
[[nodiscard]] ShellScript scan_shell(std::string_view script);

}  // namespace ci_driver::matrix
