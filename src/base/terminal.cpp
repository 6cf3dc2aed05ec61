#include "ci_driver/base/terminal.hpp"

#include <array>

#include <fmt/core.h>

#include "ci_driver/base/unicode.hpp"

namespace ci_driver {

std::string Painter::operator()(Tone tone, std::string_view text) const {
  if (!colour || tone == Tone::plain) {
    return std::string(text);
  }
  constexpr std::array codes{"0", "1", "2", "32", "1;31", "33", "36"};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), text);
}

Table::Table(const Strings& headings) : m_rows(1) {
  for (const std::string& heading : headings) {
    m_rows.front().push_back({heading, Tone::strong});
  }
}

void Table::add(std::vector<Field> row) {
  row.resize(m_rows.front().size());
  for (Field& field : row) {
    field.text = printable(field.text);
  }
  m_rows.push_back(std::move(row));
}

std::string Table::render(const Painter& paint) const {
  std::vector<std::size_t> widths(m_rows.front().size());
  for (const auto& row : m_rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], display_width(row[i].text));
    }
  }
  std::string text;
  for (const auto& row : m_rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += row[i].text.empty() ? "" : paint(row[i].tone, row[i].text);
      line.append(widths[i] - display_width(row[i].text) + 2, ' ');
    }
    text.append(trim_end(line)).append("\n");
  }
  return text;
}

std::string Table::markdown() const {
  std::string text;
  for (const auto& row : m_rows) {
    std::string rule = "|";
    text += "|";
    for (const Field& field : row) {
      text += fmt::format(" {} |", escape_markdown(field.text));
      rule += " --- |";
    }
    text += &row == m_rows.data() ? "\n" + rule + "\n" : "\n";
  }
  return text;
}

std::string escape_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (has(std::string_view("\\`*_[]<>|~&$!#"), c)) {
      escaped += '\\';
    }
    escaped += c;
    // Mentions and references are found after rendering, so a backslash does not stop them.
    if (c == '@' || c == '#') {
      escaped += "&#8203;";
    }
  }
  return escaped;
}

std::string without_commands(std::string_view text) {
  Strings lines;
  for (const std::string_view line : split(text, '\n')) {
    // The runner looks for `##[` anywhere, and for `::` after any white space, Unicode's included.
    std::string safe = replace_all(replace_all(line, "##[", "## ["), "\r", " ");
    const auto first = std::ranges::find_if(safe, [](char c) { return c > ' ' && c <= '~'; });
    if (std::string_view(first, safe.end()).starts_with("::")) {
      safe.insert(first + 1, ' ');
    }
    lines.push_back(std::move(safe));
  }
  return join(lines, "\n");
}

}  // namespace ci_driver
