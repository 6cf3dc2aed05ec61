#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {

enum class Tone { plain, strong, faint, good, bad, notice, accent };

/// Colours text, or leaves it alone.
struct Painter {
  bool colour = false;

  [[nodiscard]] std::string operator()(Tone tone, std::string_view text) const;
};

/// Text in aligned columns, for a terminal or as Markdown.
class Table {
public:
  struct Field {
    std::string text;
    Tone tone = Tone::plain;
  };

  explicit Table(const Strings& headings);
  void add(std::vector<Field> row);

  [[nodiscard]] std::string render(const Painter& paint) const;
  [[nodiscard]] std::string markdown() const;

private:
  std::vector<std::vector<Field>> m_rows;
};

/// Escapes `text` as one line of Markdown, in which no markup, link or mention takes effect.
[[nodiscard]] std::string escape_markdown(std::string_view text);

/// Disarms the workflow commands in `text`, which an Actions runner would otherwise obey. Results
/// and messages may quote untrusted text.
[[nodiscard]] std::string without_commands(std::string_view text);

}  // namespace ci_driver
