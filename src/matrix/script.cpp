#include "script.hpp"

#include "ci_driver/base/backslashes.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/matrix/free_text.hpp"
#include "ci_driver/matrix/shell.hpp"

namespace ci_driver::matrix {
namespace {

/// Whether the expression can be passing on an item of `each`.
bool may_carry_item(const expr::Expression& expression) {
  return std::ranges::any_of(expression.references(), [](const expr::Reference& reference) {
    return expr::same_name(reference.root().name, "each") ||
           expr::same_name(reference.root().name, "inputs");
  });
}

/// Whether the expression's value may hold an output or a ref, itself or as an item of `lists`.
bool is_foreign(const expr::Expression& expression, const Strings& lists) {
  const auto is_item = [&](const expr::Reference& reference) {
    return expr::same_name(reference.root().name, "each") &&
           std::ranges::any_of(lists, std::bind_front(&expr::Reference::covers, &reference));
  };
  return gives_foreign_text(expression) || std::ranges::any_of(expression.carried(), is_item);
}

/// For the inside of a string literal, whichever its quotes.
std::string escaped_for_python(const std::string& name) {
  std::string escaped;
  for (const char c : name) {
    escaped += has(std::string_view("\\'\"{}\r\n"), c) ? fmt::format("\\x{:02x}", int{c})
                                                       : std::string(1, c);
  }
  return escaped;
}

std::string unless_it_has(std::string_view characters, const std::string& name) {
  if (name.find_first_of(characters) != std::string::npos) {
    throw UserError("the name '{}' cannot be quoted there; pass it to the script in 'env'",
                    printable(name));
  }
  return name;
}

std::string escaped_for_shell(const std::string& name, Quoting quoting) {
  switch (quoting) {
    case Quoting::none: return shell_quote(name);
    case Quoting::single: return replace_all(name, "'", "'\\''");
    case Quoting::ansi_c: return with_backslashes(name, "\\'");
    case Quoting::expanding: return with_backslashes(name, "\\\"$`");
    default: return unless_it_has("\n", name);
  }
}

/// What the shell must pass on for `name` to arrive whole, at the end of `command`.
std::string as_last_word_needs(const std::string& name, const Strings& command) {
  switch (language_of_last_word(command)) {
    case Language::shell: return escaped_for_shell(name, scan_shell(command.back()).ends_in);
    case Language::python: return escaped_for_python(name);
    default: return name;
  }
}

class ScriptWriter {
public:
  ScriptWriter(const Strings& files, Invocation& invocation)
      : m_language(language_of(invocation.shell)), m_invocation(invocation) {
    for (const std::string& file : files) {
      const std::string json = expr::to_json(file);
      add_unique(m_names, file);
      add_unique(m_names, json.substr(1, json.size() - 2));
    }
    std::ranges::sort(m_names, std::greater(), &std::string::size);
  }

  /// Adds an expression's value, in which the files' names may occur.
  void add_value(std::string_view value) {
    while (!value.empty()) {
      value.remove_prefix(add_start_of(value));
    }
  }

  /// Adds a value as one word of a shell script, or a list as one word for each item.
  void add_words(const expr::Value& value) {
    const expr::Array items = value.array() ? *value.array() : expr::Array{value};
    for (const expr::Value& item : items) {
      m_invocation.script += &item == &items.front() ? "" : " ";
      m_invocation.script += spelling_of_word(item.text());
    }
  }

private:
  std::string spelling_of_word(const std::string& text) {
    // A shell takes such a word as it is, and Python finds no call or statement in it.
    if (!text.empty() && is_word(text, "._-/+:@")) {
      return text;
    }
    const ShellScript so_far = scan_shell(m_invocation.script + "_");
    const bool has_no_words = so_far.ends_in == Quoting::verbatim_text ||
                              language_of_last_word(so_far.open_command) == Language::python;
    if (has_no_words && text.empty()) {
      return text;
    }
    if (has_no_words || has_command_in_subscript(text)) {
      throw UserError("the text '{}' cannot be quoted there; pass it to the script in 'env'",
                      printable(abbreviate(text, 60)));
    }
    return spelling_in_shell(text);
  }

  /// Returns how much of `value` it took.
  std::size_t add_start_of(std::string_view value) {
    std::string& script = m_invocation.script;
    for (const std::string& name : m_names) {
      // The items of a list come quoted.
      if (const std::string quoted = shell_quote(name);
          m_language == Language::shell && value.starts_with(quoted) &&
          scan_shell(script).ends_in == Quoting::none) {
        script += quoted;
        return quoted.size();
      }
      if (value.starts_with(name)) {
        script += spelling_of(name);
        return name.size();
      }
    }
    script += value.front();
    return 1;
  }

  std::string spelling_of(const std::string& name) {
    switch (m_language) {
      case Language::shell: return spelling_in_shell(name);
      case Language::python: return escaped_for_python(name);
      default: return unless_it_has("\\'\"`$@\r\n", name);
    }
  }

  /// The name goes in a variable, whose value a shell never reads as code, even if the scanner
  /// were wrong about the quotes around it.
  std::string spelling_in_shell(const std::string& name) {
    const ShellScript so_far = scan_shell(m_invocation.script + "_");  // The name begins a word.
    const std::string value = as_last_word_needs(name, so_far.open_command);
    if (so_far.ends_in == Quoting::verbatim_text) {
      return unless_it_has("\n", value);
    }
    add_unique(m_values, value);
    const std::string variable =
        fmt::format("CI_DRIVER_FILE_{}", std::ranges::find(m_values, value) - m_values.begin() + 1);
    m_invocation.env[variable] = value;
    return word_of_variable(variable, so_far.ends_in);
  }

  Language m_language;
  Invocation& m_invocation;
  Strings m_names;   ///< As they are, and as `toJSON` writes them; the longest first.
  Strings m_values;  ///< Of the variables, in the order of their numbers.
};

}  // namespace

void render_script(const LocatedTemplate& run, const expr::Context& context,
                   const ForeignItems& items, Invocation& invocation) {
  // A stand-in never runs, and must stay in the text for the fingerprint and the named files.
  const bool is_planning = has(context.unknown, "workspace");
  const auto is_to_quote = [&](const expr::Template::Part& part) {
    return part.expression && is_foreign(*part.expression, items.lists) &&
           (!is_planning || part.expression->is_known(context));
  };
  invocation.script = render(run, context);  // It says where an error is.
  if (items.files.empty() && std::ranges::none_of(run.value.parts(), is_to_quote)) {
    return;
  }
  invocation.script.clear();
  ScriptWriter writer(items.files, invocation);
  for (const expr::Template::Part& part : run.value.parts()) {
    invocation.script += part.text;
    const expr::Value value = part.expression ? part.expression->evaluate(context) : expr::Value();
    if (is_to_quote(part) && has(context.unknown, "steps") && !part.expression->is_known(context)) {
      invocation.script += "${{" + part.expression->source() + "}}";  // For a dry run.
    } else if (is_to_quote(part)) {
      writer.add_words(value);
    } else if (part.expression && may_carry_item(*part.expression)) {
      writer.add_value(interpolate(value));
    } else {
      invocation.script += interpolate(value);
    }
  }
}

}  // namespace ci_driver::matrix
