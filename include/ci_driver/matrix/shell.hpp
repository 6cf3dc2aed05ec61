#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::matrix {

enum class Language { shell, python, other };

/// What a script for this `shell` is written in.
[[nodiscard]] Language language_of(const std::optional<std::string>& shell);
/// Whether `shell` starts a shell itself. One such as `sudo bash {0}` may drop the variables.
[[nodiscard]] bool is_plain_shell(const std::optional<std::string>& shell);
/// The language of the command's last word, if that is code: `sh -c CODE`, `python3 - <<END`.
[[nodiscard]] Language language_of_last_word(const Strings& command);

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

/// Whether Bash may evaluate a word of the script as arithmetic. It then runs a command in a
/// subscript, as in `a[$(command)]`, even if that is a variable's value.
[[nodiscard]] bool may_do_arithmetic(std::string_view script);
[[nodiscard]] bool has_command_in_subscript(std::string_view text);
/// A line that ends the script if `has_command_in_subscript` holds for the variable's value.
[[nodiscard]] std::string subscript_guard(const std::string& name);

/// How to write a variable's value as one word. It cannot be done in `verbatim_text`.
[[nodiscard]] std::string word_of_variable(const std::string& name, Quoting quoting);

}  // namespace ci_driver::matrix
