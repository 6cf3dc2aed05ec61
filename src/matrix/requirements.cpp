#include "ci_driver/matrix/requirements.hpp"

#include <array>
#include <utility>

#include "ci_driver/base/unicode.hpp"

namespace ci_driver::matrix {
namespace {

/// An option whose value is a place.
struct PipOption {
  std::string_view short_name;
  std::string_view long_name;
  Strings Requirements::* values;
};

constexpr std::array k_pip_options{
    PipOption{"-r", "--requirement", &Requirements::includes},
    PipOption{"-c", "--constraint", &Requirements::includes},
    PipOption{"-e", "--editable", &Requirements::editables},
    PipOption{"-f", "--find-links", &Requirements::find_links},
    PipOption{"-i", "--index-url", &Requirements::indexes},
    PipOption{"", "--pypi-url", &Requirements::indexes},
    PipOption{"", "--extra-index-url", &Requirements::indexes},
};

/// Where the first word that starts with `mark` is, or the line's end.
std::size_t find_word_starting(std::string_view line, char mark) {
  std::size_t at = line.find(mark);
  while (at != std::string_view::npos && at > 0 && line[at - 1] != ' ' && line[at - 1] != '\t') {
    at = line.find(mark, at + 1);
  }
  return std::min(at, line.size());
}

/// The lines without comments, each joined to the next if it ends in a backslash.
Strings requirement_lines(std::string_view text) {
  Strings lines(1);
  for (const std::string_view line : split(text, '\n')) {
    const bool is_comment = trim(line).starts_with('#');
    const bool continues = !is_comment && line.ends_with('\\');
    if (!is_comment) {
      lines.back() += line.substr(0, line.size() - (continues ? 1 : 0));
    }
    if (!continues) {
      lines.emplace_back();
    }
  }
  for (std::string& line : lines) {
    line.resize(find_word_starting(line, '#'));
  }
  return lines;
}

/// Splits at spaces that no quotation mark or backslash protects, as Python's `shlex` does.
Strings pip_arguments(std::string_view text) {
  Strings arguments(1);
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\' && quote == 0 && at + 1 < text.size()) {
      arguments.back() += text[++at];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && (c == ' ' || c == '\t')) {
      arguments.emplace_back();
    } else {
      arguments.back() += c;
    }
  }
  std::erase(arguments, "");
  return arguments;
}

/// The name and the value of `--name=value` or `-nvalue`. The value is empty if it comes next.
std::pair<std::string_view, std::string_view> split_pip_option(std::string_view argument) {
  const bool is_long = argument.starts_with("--");
  const std::size_t end = std::min(is_long ? argument.find('=') : 2, argument.size());
  return {argument.substr(0, end),
          argument.substr(std::min(end + (is_long ? 1 : 0), argument.size()))};
}

/// pip takes the start of a long name for the name.
const PipOption* find_pip_option(std::string_view name) {
  const auto* found = std::ranges::find_if(k_pip_options, [&](const PipOption& option) {
    return name == option.short_name || (name.size() > 2 && option.long_name.starts_with(name));
  });
  return found == k_pip_options.end() ? nullptr : found;
}

void add_pip_options(const Strings& arguments, Requirements& requirements) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto [name, joined] = split_pip_option(arguments[i]);
    const PipOption* option = find_pip_option(name);
    if (option && !joined.empty()) {
      (requirements.*option->values).emplace_back(joined);
    } else if (option && i + 1 < arguments.size()) {
      (requirements.*option->values).push_back(arguments[++i]);
    }
  }
}

/// In a URL, only a semicolon before a space starts the markers.
std::string_view without_markers(std::string_view package) {
  return trim(package.substr(0, package.find(contains(package, "://") ? "; " : ";")));
}

}  // namespace

Requirements parse_requirements(std::string_view bytes) {
  Requirements requirements;
  for (const std::string& line :
       requirement_lines(replace_all(decode_text(std::string(bytes)), "\r", "\n"))) {
    requirements.has_variables |= contains(line, "${");
    const std::size_t options = find_word_starting(line, '-');
    if (const std::string_view package = without_markers(std::string_view(line).substr(0, options));
        !package.empty()) {
      requirements.packages.emplace_back(package);
    } else {
      add_pip_options(pip_arguments(line), requirements);
    }
  }
  return requirements;
}

}  // namespace ci_driver::matrix
