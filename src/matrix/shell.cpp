#include "ci_driver/matrix/shell.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/regex.hpp"

namespace ci_driver::matrix {
namespace {

constexpr std::size_t k_deepest_subshell = 64;
constexpr std::string_view k_between_words = " \t\r<>";
constexpr std::string_view k_between_commands = ";&|()\n";

class ShellScanner {
public:
  explicit ShellScanner(std::string_view script) : m_rest(script) {}

  ShellScript scan() && {
    read_commands('\0', {});
    return {std::move(m_commands), m_ends_in.value_or(Quoting::none), std::move(m_open_command)};
  }

private:
  struct HereDocument {
    std::string marker;
    Quoting quoting;
    Strings reader;  ///< The words before it.
  };

  char take() {
    const char c = m_rest.front();
    m_rest.remove_prefix(1);
    return c;
  }

  bool skip(std::string_view text) {
    const bool is_next = m_rest.starts_with(text);
    m_rest.remove_prefix(is_next ? text.size() : 0);
    return is_next;
  }

  std::string_view take_until(std::string_view end) {
    const std::string_view text = m_rest.substr(0, m_rest.find(end));
    m_rest.remove_prefix(text.size());
    return text;
  }

  [[nodiscard]] bool is_before(char closer) const {
    return !m_rest.empty() && m_rest.front() != closer;
  }

  /// Takes `closer`. If the script ends instead, the innermost quotation is the first to notice.
  void close(std::string_view closer, Quoting quoting) {
    if (!skip(closer) && !m_ends_in) {
      m_ends_in = quoting;
    }
  }

  void note_open(Strings command) {
    m_open_command = std::move(command);
    m_is_innermost_known = true;
  }

  /// Each command begins with the words of `start`.
  void read_commands(char closer, const Strings& start) {
    Strings command = start;
    const auto finish = [&] {
      if (command.size() > start.size()) {
        m_commands.push_back(std::exchange(command, start));
      }
    };
    while (is_before(closer)) {
      if (skip_between_words(closer, command)) {
        continue;
      }
      if (has(k_between_commands, m_rest.front())) {
        finish();
        read_operator();
      } else {
        command.push_back(read_word(closer));
      }
    }
    if (m_rest.empty() && !m_is_innermost_known) {
      note_open(command);
    }
    finish();
    close({&closer, 1}, Quoting::none);
  }

  void read_nested(char closer, const Strings& start = {}) {
    if (m_depth < k_deepest_subshell) {
      ++m_depth;
      read_commands(closer, start);
      --m_depth;
    }
  }

  bool skip_between_words(char closer, const Strings& command) {
    if (skip("#")) {
      take_until("\n");
    } else if (skip("<<<") || skip("\\\n")) {
      return true;
    } else if (skip("<<-") || skip("<<")) {
      read_marker(closer, command);
    } else if (has(k_between_words, m_rest.front())) {
      take();
    } else {
      return false;
    }
    return true;
  }

  void read_operator() {
    if (skip_to_arithmetic("((")) {
      read_arithmetic();
    } else if (skip("(")) {
      read_nested(')');
    } else if (take() == '\n') {
      for (const HereDocument& document : std::exchange(m_documents, {})) {
        read_document(document);
      }
    }
  }

  /// Two parentheses open subshells instead, if they are not closed together.
  bool skip_to_arithmetic(std::string_view opener) {
    if (!m_rest.starts_with(opener)) {
      return false;
    }
    std::size_t depth = 1;
    std::size_t end = opener.size();
    for (; end < m_rest.size() && depth > 0; ++end) {
      if (m_rest[end] == '\'') {  // Arithmetic has no such quotes.
        return false;
      }
      depth += m_rest[end] == '(' ? 1U : 0U;
      depth -= m_rest[end] == ')' ? 1U : 0U;
    }
    return (end == m_rest.size() || m_rest[end] == ')') && skip(opener);
  }

  void read_arithmetic() {
    m_commands.push_back({":", std::string(take_until("))"))});
    close("))", Quoting::expanding);
  }

  void read_marker(char closer, const Strings& command) {
    while (skip(" ")) {
    }
    const std::string_view before = m_rest;
    std::string marker = read_word(closer);
    const bool is_quoted = before.size() - m_rest.size() != marker.size();
    m_documents.push_back(
        {std::move(marker), is_quoted ? Quoting::verbatim_text : Quoting::expanding, command});
  }

  void read_document(const HereDocument& document) {
    const std::string_view text = m_rest;
    Strings lines{":"};
    while (!m_ends_in) {
      const std::string_view line = take_until("\n");
      close("\n", document.quoting);
      if (trim(line) == document.marker) {
        break;
      }
      lines.emplace_back(line);
    }
    m_commands.push_back(std::move(lines));
    if (m_ends_in && !m_is_innermost_known) {
      note_open(document.reader);
      m_open_command.insert(m_open_command.end(), {"<<", std::string(text)});
    }
  }

  std::string read_word(char closer) {
    std::string word;
    while (is_before(closer)) {
      if (word.ends_with('=') && skip("(")) {
        read_nested(')', {":"});
      } else if (has(k_between_words, m_rest.front()) || has(k_between_commands, m_rest.front())) {
        break;
      } else if (skip("'")) {
        word += take_until("'");
        close("'", Quoting::single);
      } else if (skip("$'")) {
        read_ansi_c(word);
      } else if (skip("\"")) {
        while (is_before('"')) {
          read_expanding(word);
        }
        close("\"", Quoting::expanding);
      } else {
        read_expanding(word);
      }
    }
    return word;
  }

  void read_ansi_c(std::string& word) {
    while (is_before('\'')) {
      word += take();
      if (word.back() == '\\' && !m_rest.empty()) {
        word.back() = take();
      }
    }
    close("'", Quoting::ansi_c);
  }

  /// One character, escape or substitution.
  void read_expanding(std::string& word) {
    if (skip_to_arithmetic("$((")) {
      read_arithmetic();
    } else if (skip("$(")) {
      read_nested(')');
    } else if (skip("`")) {
      read_nested('`');
    } else {
      if (!skip("\\\n") && (!skip("\\") || !m_rest.empty())) {
        word += take();
      }
      return;
    }
    word += "$_";
  }

  std::string_view m_rest;
  std::vector<Strings> m_commands;
  std::optional<Quoting> m_ends_in;
  Strings m_open_command;
  bool m_is_innermost_known = false;
  std::vector<HereDocument> m_documents;  ///< Those that begin on the next line.
  std::size_t m_depth = 0;
};

}  // namespace

Language language_of(const std::optional<std::string>& shell) {
  for (const std::string& word : words(shell.value_or("bash"))) {
    const std::string program = fs::path(word).filename();
    if (has(Strings{"bash", "sh", "dash", "ash", "ksh", "zsh"}, program)) {
      return Language::shell;
    }
    if (program.starts_with("python")) {
      return Language::python;
    }
  }
  return Language::other;
}

Language language_of_last_word(const Strings& command) {
  if ((command.size() > 1 && command.front() == "eval") ||
      (command.size() == 2 && command.front() == "trap")) {
    return Language::shell;
  }
  if (command.size() < 3) {
    return Language::other;
  }
  bool is_code = false;
  for (auto word = command.rbegin() + 1; word != command.rend(); ++word) {
    const bool is_setting = word + 1 != command.rend() && word[1].starts_with('-') &&
                            (word[1].ends_with('o') || word[1].ends_with('O'));
    if (*word != "<<" && !word->starts_with('-') && !is_setting) {
      return is_code ? language_of(*word) : Language::other;
    }
    is_code |= *word == "<<" || (!is_setting && !word->starts_with("--") && has(*word, 'c'));
  }
  return Language::other;
}

bool is_plain_shell(const std::optional<std::string>& shell) {
  const Strings command = words(shell.value_or("bash"));
  return !command.empty() && language_of(command.front()) == Language::shell;
}

bool may_do_arithmetic(std::string_view script) {
  // `((`, `$[`, a subscript, a comparison in `[[`, an offset, `let`, and `declare -i`.
  static const Regex arithmetic(
      R"((?s)\(\(|[\w$]\[|\[[^\]]*\]\+?=|\[\[.*\s-(eq|ne|[lg][te]|v)\s|\$\{[\w@*]+:[^-=+?]|)"
      R"(\blet\s|\b(declare|local|typeset)(\s+-\w+)*\s+-\w*i)");
  return arithmetic.found_in(script);
}

bool has_command_in_subscript(std::string_view text) {
  const auto opens_subscript = [](char a, char b) {
    return b == '[' && (is_letter(a) || is_digit(a) || a == '_');
  };
  const std::string_view rest(std::ranges::adjacent_find(text, opens_subscript), text.end());
  return contains(rest, "$(") || contains(rest, "${") || contains(rest, "`");
}

std::string subscript_guard(const std::string& name) {
  return fmt::format(R"(case "${0}" in *[[:alnum:]_]\[*\`* | *[[:alnum:]_]\[*\$[\(\{{]*) )"
                     R"(echo "::error::{0} could run as a command in arithmetic"; exit 1 ;; esac)"
                     "\n",
                     name);
}

std::string word_of_variable(const std::string& name, Quoting quoting) {
  std::string value = "${" + name + "}";
  switch (quoting) {
    case Quoting::single: return "'\"" + value + "\"'";
    case Quoting::ansi_c: return "'\"" + value + "\"$'";
    case Quoting::expanding: return value;
    default: return '"' + value + '"';
  }
}

ShellScript scan_shell(std::string_view script) {
  return ShellScanner(script).scan();
}

}  // namespace ci_driver::matrix
