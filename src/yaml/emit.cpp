// yaml-cpp's emitter leaves `3.10` and `ON` unquoted, and cannot write a block scalar that does not
// end in a newline, or a blank line between entries.
#include "ci_driver/yaml/emit.hpp"

#include <array>
#include <functional>
#include <set>

#include <fmt/core.h>

#include "ci_driver/base/unicode.hpp"

namespace ci_driver::yaml {
namespace {

constexpr std::size_t k_width = 100;
constexpr std::size_t k_longest_inline = 80;

bool is_control(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '\x7f';
}

bool looks_typed(std::string_view text) {
  constexpr std::array<std::string_view, 14> keywords{
      "true", "false", "yes", "no", "on", "off", "y", "n", "null", "~", "<<", "=", ".inf", ".nan"};
  const std::string_view digits = text.substr(std::min(text.find_first_not_of("+-."), text.size()));
  return has(keywords, lower_ascii(text)) || text.starts_with('+') ||
         (!digits.empty() && is_digit(digits.front()));
}

bool can_be_bare(std::string_view text) {
  const bool starts_well =
      !text.empty() && (!has(std::string_view("-?:,[]{}#&*!|>'\"%@`"), text.front()) ||
                        (text.size() > 1 && text.front() == '-' && is_digit(text[1])));
  return starts_well && text == trim(text) && !text.ends_with(':') && !contains(text, ": ") &&
         !contains(text, " #") && std::ranges::none_of(text, is_control);
}

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '\n') {
      result += "\\n";
    } else if (is_control(c)) {
      result += fmt::format("\\x{:02x}", c);
    } else {
      result += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    }
  }
  return result + "\"";
}

std::string one_line(std::string_view text, bool may_be_typed) {
  return can_be_bare(text) && (may_be_typed || !looks_typed(text)) ? std::string(text)
                                                                   : quoted(text);
}

bool suits_a_block(std::string_view text) {
  const std::string_view body = text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0));
  return has(text, '\n') && !body.empty() && trim(body.substr(0, 1)).size() == 1 &&
         !trim(body.substr(body.rfind('\n') + 1)).empty() &&
         std::ranges::none_of(text, [](char c) { return c != '\n' && c != '\t' && is_control(c); });
}

/// Breaks `text` at single spaces, into lines that are no longer than `width` where that can be.
Strings wrapped(std::string_view text, std::size_t width) {
  Strings lines;
  for (const std::string_view word : split(text, ' ')) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > width) {
      lines.emplace_back(word);
    } else {
      lines.back().append(" ").append(word);
    }
  }
  return lines;
}

bool suits_folding(const Node& node) {
  return node.layout.is_compact && node.text.size() > k_longest_inline &&
         node.text == trim(node.text) && !contains(node.text, "  ") &&
         std::ranges::none_of(node.text, is_control);
}

std::string flow_scalar(std::string_view text, bool may_be_typed) {
  return text.find_first_of(",[]{}?") == std::string_view::npos ? one_line(text, may_be_typed)
                                                                : quoted(text);
}

/// A list of plain words, or a compact list or map, on one line. Nothing if it does not fit there.
std::optional<std::string> flow(const Node& node, bool is_compact) {
  Strings members;
  const auto add = [&](const std::string& key, const Node& value) {
    const bool is_plain = value.is_scalar() && is_word(value.text, "_./- *");
    const bool has_comment = !value.layout.above.empty() || (is_compact && !value.comment.empty());
    if (!(is_plain || is_compact) || has_comment || !value.layout.anchor.empty() ||
        value.is_null() || has(value.text, '\n')) {
      return false;
    }
    const auto text = value.is_scalar() ? flow_scalar(value.text, value.bare) : flow(value, true);
    members.push_back(key + text.value_or(""));
    return text.has_value();
  };
  const bool fits = std::ranges::all_of(node.items, std::bind_front(add, "")) &&
                    std::ranges::all_of(node.entries, [&](const Entry& entry) {
                      return is_compact && add(flow_scalar(entry.name, false) + ": ", entry.value);
                    });
  const std::string text =
      node.is_list() ? "[" + join(members, ", ") + "]" : "{" + join(members, ", ") + "}";
  return fits && text.size() <= k_longest_inline ? std::optional(text) : std::nullopt;
}

class Emitter {
public:
  explicit Emitter(const Strings& airy) : m_airy(airy) {}

  /// With `is_begun`, the first line is already there up to its key.
  void write_map(const Node& map, std::size_t indent, bool airy, bool is_begun) {
    for (const Entry& entry : map.entries) {
      const bool is_first = &entry == map.entries.data();
      if (!is_first || !is_begun) {
        start_line(entry.value.layout.above, indent, airy && !is_first);
      }
      // GitHub's documents have a bare `on`, and that is what people search for.
      m_text += one_line(entry.name, entry.name == "on") + ":";
      if (!write_inline(entry.value, indent)) {
        m_text += "\n";
        write_block(entry.value, indent + 2, has(m_airy, entry.name));
      }
    }
  }

  std::string take() { return std::move(m_text); }

private:
  void start_line(const Strings& comments, std::size_t indent, bool is_apart) {
    m_text += is_apart ? "\n" : "";
    for (const std::string& comment : comments) {
      const std::string text = printable(comment);
      const bool fits = indent + 1 + text.size() <= k_width;
      for (const std::string& line : fits ? Strings{text} : wrapped(trim(text), room(indent + 2))) {
        m_text.append(indent, ' ').append(fits ? "#" : "# ").append(line).append("\n");
      }
    }
    m_text.append(indent, ' ');
  }

  static std::size_t room(std::size_t indent) { return k_width - std::min(indent, k_width / 2); }

  void write_block(const Node& node, std::size_t indent, bool airy) {
    write_map(node, indent, airy, false);
    for (const Node& item : node.items) {
      Strings comments = item.layout.above;
      const bool shares_line = !item.entries.empty() && item.layout.anchor.empty();
      if (shares_line) {
        std::ranges::copy(item.entries[0].value.layout.above, std::back_inserter(comments));
      }
      start_line(comments, indent, airy && &item != node.items.data());
      m_text += "-";
      if (write_inline(item, indent)) {
        continue;
      }
      m_text += shares_line ? " " : "\n";
      if (shares_line) {
        write_map(item, indent + 2, false, true);
      } else {
        write_block(item, indent + 2, false);
      }
    }
  }

  /// Writes a value's anchor. Then writes the value if it starts on this line, or returns false.
  bool write_inline(const Node& node, std::size_t indent) {
    if (const std::string& anchor = node.layout.anchor; !anchor.empty()) {
      const bool is_alias = !m_anchors.insert(anchor).second;
      m_text += is_alias ? " *" + anchor + "\n" : " &" + anchor;
      if (is_alias) {
        return true;
      }
    }
    if (node.is_null()) {
      m_text += "\n";
    } else if (node.is_scalar()) {
      write_scalar(node, indent + 2);
    } else if (const auto line = flow(node, node.layout.is_compact)) {
      m_text += " " + *line + "\n";
    } else {
      return false;
    }
    return true;
  }

  void write_scalar(const Node& node, std::size_t indent) {
    const std::string ending = node.comment.empty() ? "\n" : " # " + node.comment + "\n";
    if (suits_a_block(node.text)) {
      const bool has_newline = node.text.ends_with('\n');
      m_text += (has_newline ? " |" : " |-") + ending;
      const std::size_t size = node.text.size() - (has_newline ? 1 : 0);
      write_lines(split(std::string_view(node.text).substr(0, size), '\n'), indent);
    } else if (suits_folding(node)) {
      m_text += " >-" + ending;
      write_lines(wrapped(node.text, room(indent)), indent);
    } else {
      m_text += " " + one_line(node.text, node.bare) + ending;
    }
  }

  void write_lines(const auto& lines, std::size_t indent) {
    for (const std::string_view line : lines) {
      m_text.append(line.empty() ? 0 : indent, ' ').append(line).append("\n");
    }
  }

  const Strings& m_airy;
  std::set<std::string> m_anchors;
  std::string m_text;
};

}  // namespace

std::string emit(const Node& map, const Strings& airy) {
  Emitter emitter(airy);
  emitter.write_map(map, 0, true, false);
  return emitter.take();
}

}  // namespace ci_driver::yaml
