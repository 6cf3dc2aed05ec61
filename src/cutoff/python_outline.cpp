#include "ci_driver/cutoff/python_outline.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/base/unicode.hpp"
#include "python_lines.hpp"

namespace ci_driver::cutoff {
namespace {

using PythonLines = std::span<const PythonLine>;
using PythonTokens = std::span<const std::string_view>;

std::string_view text_between(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}

/// The encoding that a comment in the first two lines declares, or "". Throws a UserError for one
/// in which the bytes of a quote or a backslash may be part of another character.
std::string declared_encoding(std::string_view text) {
  static const Regex k_coding(R"(^[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+))");
  static const Regex k_safe(R"(^(utf.?8|(us.)?ascii|latin|iso.?8859|(cp|windows.)125|koi8))");
  const std::string_view first = text.substr(0, text.find('\n'));
  const std::string_view rest = text.substr(std::min(first.size() + 1, text.size()));
  for (const std::string_view line : {first, rest.substr(0, rest.find('\n'))}) {
    if (const auto name = k_coding.capture(valid_utf8(line))) {
      if (!k_safe.capture(lower_ascii(*name))) {
        throw UserError("its encoding is {}", *name);
      }
      return *name;
    }
  }
  return "";
}

/// The tokens of a `def` from its name on. Empty for any other line.
PythonTokens tokens_after_def(const PythonLine& line) {
  const PythonTokens tokens = PythonTokens(line.tokens).subspan(line.tokens[0] == "async" ? 1 : 0);
  return !tokens.empty() && tokens[0] == "def" ? tokens.subspan(1) : PythonTokens();
}

/// A function's name, parameters and annotations.
struct Signature {
  std::string_view colon;  ///< The one that ends it.
  bool runs_code = false;  ///< A default or an annotation calls something, or binds a name.
};

Signature read_signature(PythonTokens tokens) {
  Signature signature;
  int depth = 0;
  int open_lambdas = 0;
  bool has_parameters = false;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const std::string_view token = tokens[i];
    const char before = tokens[i - 1].back();
    if (depth == 0 && token == ":" && open_lambdas-- == 0) {
      signature.colon = token;
      return signature;
    }
    if (depth == 0 && token == "(" && !has_parameters) {
      has_parameters = true;
    } else if (token == "(") {
      signature.runs_code |= is_python_word_part(before) || before == ')' || before == ']';
    } else {
      const bool may_be_f_string = is_letter(token.front()) && has(token, '(');
      signature.runs_code |= may_be_f_string || (before == ':' && token == "=");
    }
    open_lambdas += depth == 0 && token == "lambda" ? 1 : 0;
    depth += has(std::string_view("([{"), token.front()) ? 1 : 0;
    depth -= has(std::string_view(")]}"), token.front()) ? 1 : 0;
  }
  throw UserError("a 'def' has no colon");
}

/// Whether Python or a test runner may call a function only because it exists.
bool is_found_by_name(std::string_view name) {
  const std::string lower = lower_ascii(name);
  return (name.starts_with("__") && name.ends_with("__")) || name.starts_with("pytest_") ||
         lower.starts_with("setup") || lower.starts_with("teardown");
}

/// Whether a statement calls something for its effect, or changes an object in place.
bool has_effect(PythonTokens tokens) {
  constexpr std::array<std::string_view, 8> keywords{"assert", "elif", "except", "for",
                                                     "from",   "if",   "while",  "with"};
  return tokens.size() > 1 && is_python_word_part(tokens[0].back()) && !has(keywords, tokens[0]) &&
         (tokens[0] == "del" || tokens[1] == "." || tokens[1] == "[" || tokens[1] == "(");
}

bool is_patch(PythonTokens tokens) {
  std::size_t end = 1;
  while (end + 1 < tokens.size() && tokens[end] == ".") {
    end += 2;
  }
  return has_effect(tokens) && end > 1 && end < tokens.size() &&
         (tokens[end] == "=" || has(tokens.first(end), "environ"));
}

/// Whether a line is `if __name__ == "__main__":`, whose block no import runs.
bool opens_script(const PythonLine& line) {
  return line.text.starts_with("if __name__ == \"__main__\":") ||
         line.text.starts_with("if __name__ == '__main__':");
}

class Outliner {
public:
  Outliner(std::string_view path, std::string_view encoding)
      : m_is_conftest(path == "conftest.py" || path.ends_with("/conftest.py")) {
    m_outside.add("encoding", encoding);
  }

  PythonOutline outline(PythonLines lines) && {
    while (!lines.empty()) {
      lines = lines.subspan(add_statement(lines));
    }
    m_outline.names = m_names.hex();
    m_outline.outside = m_outside.hex();
    return std::move(m_outline);
  }

private:
  struct Class {
    std::string_view name;
    std::size_t indent;
  };

  /// Adds a function, or another line, with its decorators. Returns how many lines that took.
  std::size_t add_statement(PythonLines lines) {
    const auto head = std::ranges::find_if(
        lines, [](const PythonLine& line) { return line.tokens.front() != "@"; });
    if (head == lines.end()) {
      throw UserError("a decorator decorates nothing");
    }
    std::erase_if(m_classes, [&](const Class& open) { return open.indent >= head->indent; });
    for (const PythonLine& decorator : PythonLines(lines.begin(), head)) {
      add_outside(decorator, decorator.text);
    }
    if (head->indent == 0) {
      m_is_in_script = opens_script(*head);
    }
    auto end = head + 1;
    if (tokens_after_def(*head).empty()) {
      add_outside(*head, head->text);
      add_effect(*head);
      if (head->tokens.size() > 1 && head->tokens[0] == "class") {
        m_classes.push_back({head->tokens[1], head->indent});
      }
    } else {
      end = std::find_if(end, lines.end(),
                         [&](const PythonLine& line) { return line.indent <= head->indent; });
      add_function({lines.begin(), end}, *head);
    }
    return static_cast<std::size_t>(end - lines.begin());
  }

  void add_effect(const PythonLine& line) {
    if (m_is_in_script) {
      return;
    }
    if (has_effect(line.tokens)) {
      m_outline.effects.append(line.text).push_back('\n');
    }
    if (is_patch(line.tokens)) {
      m_outline.patches.append(line.text).push_back('\n');
    }
  }

  /// `lines` has its decorators, `head` and its body.
  void add_function(PythonLines lines, const PythonLine& head) {
    const PythonTokens tokens = tokens_after_def(head);
    const auto [colon, runs_code] = read_signature(tokens);
    if (&head == &lines.back() && colon.data() == tokens.back().data()) {
      throw UserError("a 'def' has no body");
    }
    const bool is_decorated = &head != &lines.front();
    // An indented one is a method, or is defined only under some condition.
    if (is_decorated || head.indent > 0 || runs_code || m_is_conftest ||
        is_found_by_name(tokens[0])) {
      add_outside(head, text_between(head.text, colon));
    }
    const std::string name = unique_name(tokens[0]);
    m_names.add("def", name);
    m_outline.functions.push_back({name, lines.front().first_line, lines.back().last_line,
                                   sha256(text_between(lines.front().text, lines.back().text))});
  }

  std::string unique_name(std::string_view own_name) {
    std::string name;
    for (const Class& open : m_classes) {
      name.append(open.name).append(".");
    }
    name += own_name;
    const std::size_t number = ++m_namesakes[name];
    return number == 1 ? name : fmt::format("{} ({})", name, number);
  }

  /// Adds `text`, with which `line` starts, without its blank and comment-only lines.
  void add_outside(const PythonLine& line, std::string_view text) {
    std::string code;
    for (const std::string_view gap : line.gaps) {
      if (const auto before = static_cast<std::size_t>(gap.data() - text.data());
          before < text.size()) {
        code += text.substr(0, before);
        text.remove_prefix(before + gap.size());
      }
    }
    m_outside.add("code", code.append(text));
  }

  bool m_is_conftest;
  bool m_is_in_script = false;
  std::vector<Class> m_classes;  ///< Those around the line in hand, outermost first.
  std::map<std::string, std::size_t> m_namesakes;
  Hasher m_names;
  Hasher m_outside;
  PythonOutline m_outline;
};

}  // namespace

const PythonOutline::Function* PythonOutline::function_at(std::size_t line) const {
  const auto found = std::ranges::lower_bound(functions, line, {}, &Function::last_line);
  return found != functions.end() && found->first_line <= line ? &*found : nullptr;
}

std::optional<PythonOutline> outline_python(std::string_view path, std::string_view bytes) {
  if (has(bytes, '\0')) {
    return std::nullopt;
  }
  const std::string text = decode_text(std::string(bytes));
  try {
    return Outliner(path, declared_encoding(text)).outline(python_lines(text));
  } catch (const UserError&) {
    return std::nullopt;
  }
}

}  // namespace ci_driver::cutoff
