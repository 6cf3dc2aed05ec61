// yaml-cpp's emitter leaves `3.10` and `ON` unquoted, and cannot write a block scalar that does not
// end in a newline, or a blank line between entries.
#include "ci_driver/yaml/emit.hpp"

#include <array>

#include <fmt/core.h>

namespace ci_driver::yaml {
namespace {

constexpr std::size_t k_longest_inline_list = 80;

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
  return has(text, '\n') && text.front() != ' ' && text.front() != '\n' &&
         !text.ends_with("\n\n") && !contains(text, " \n") && !text.ends_with(' ') &&
         std::ranges::none_of(text, [](char c) { return c != '\n' && is_control(c); });
}

std::optional<std::string> inline_list(const Node& list) {
  Strings items;
  for (const Node& item : list.items) {
    if (!item.is_scalar() || !is_word(item.text, "_./- *")) {
      return std::nullopt;
    }
    items.push_back(one_line(item.text, item.bare));
  }
  const std::string text = "[" + join(items, ", ") + "]";
  return text.size() <= k_longest_inline_list ? std::optional(text) : std::nullopt;
}

class Emitter {
public:
  explicit Emitter(const Strings& airy) : m_airy(airy) {}

  /// The first line is already indented.
  void write_map(const Node& map, std::size_t indent, bool airy) {
    for (const Entry& entry : map.entries) {
      start_line(&entry == map.entries.data(), indent, airy);
      // GitHub's documents have a bare `on`, and that is what people search for.
      m_text += one_line(entry.name, entry.name == "on") + ":";
      if (!write_inline(entry.value, indent)) {
        m_text.append("\n").append(indent + 2, ' ');
        write_block(entry.value, indent + 2, has(m_airy, entry.name));
      }
    }
  }

  std::string take() { return std::move(m_text); }

private:
  void start_line(bool is_first, std::size_t indent, bool airy) {
    if (!is_first) {
      m_text.append(airy ? "\n" : "").append(indent, ' ');
    }
  }

  void write_block(const Node& node, std::size_t indent, bool airy) {
    if (node.is_map()) {
      write_map(node, indent, airy);
      return;
    }
    for (const Node& item : node.items) {
      start_line(&item == node.items.data(), indent, airy);
      m_text += "-";
      if (!write_inline(item, indent)) {
        m_text += " ";
        write_block(item, indent + 2, false);
      }
    }
  }

  /// Writes a value that starts on its key's line, or returns false.
  bool write_inline(const Node& node, std::size_t indent) {
    if (node.is_null()) {
      m_text += "\n";
    } else if (node.is_scalar()) {
      write_scalar(node, indent + 2);
    } else if (node.is_map() && node.entries.empty()) {
      m_text += " {}\n";
    } else if (const auto list = node.is_list() ? inline_list(node) : std::nullopt) {
      m_text += " " + *list + "\n";
    } else {
      return false;
    }
    return true;
  }

  void write_scalar(const Node& node, std::size_t indent) {
    const std::string ending = node.comment.empty() ? "\n" : " # " + node.comment + "\n";
    if (!suits_a_block(node.text)) {
      m_text += " " + one_line(node.text, node.bare) + ending;
      return;
    }
    m_text += (node.text.ends_with('\n') ? " |" : " |-") + ending;
    const std::string_view body =
        std::string_view(node.text).substr(0, node.text.find_last_not_of('\n') + 1);
    for (const std::string_view line : split(body, '\n')) {
      m_text.append(line.empty() ? 0 : indent, ' ').append(line).append("\n");
    }
  }

  const Strings& m_airy;
  std::string m_text;
};

}  // namespace

std::string emit(const Node& map, const Strings& airy) {
  Emitter emitter(airy);
  emitter.write_map(map, 0, true);
  return emitter.take();
}

}  // namespace ci_driver::yaml
