#include "ci_driver/base/unicode.hpp"
#include "ci_driver/plan/trailers.hpp"

namespace ci_driver::plan {
namespace {

/// The run of three or more backticks or tildes that `line` starts with.
std::string_view fence_of(std::string_view line) {
  if (!line.starts_with("```") && !line.starts_with("~~~")) {
    return {};
  }
  return line.substr(0, line.find_first_not_of(line.front()));
}

/// The fence that `line` opens, perhaps as a list's item.
std::string_view opening_fence(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of("-*+0123456789.) "), line.size()));
  const std::string_view fence = fence_of(line);
  // ```text``` on one line is inline code.
  return fence.starts_with('`') && has(line.substr(fence.size()), '`') ? std::string_view() : fence;
}

std::string without_comments(std::string_view line, bool& in_comment) {
  std::string kept;
  while (!line.empty()) {
    const std::string_view marker = in_comment ? "-->" : "<!--";
    const std::size_t at = std::min(line.find(marker), line.size());
    if (!in_comment) {
      kept += line.substr(0, at);
    }
    const bool in_code = !in_comment && std::ranges::count(kept, '`') % 2 == 1;
    in_comment = in_comment != (at < line.size() && !in_code);
    line.remove_prefix(std::min(at + marker.size(), line.size()));
  }
  return kept;
}

}  // namespace

Strings visible_lines(std::string_view description) {
  // Browsers and word processors put no-break spaces where a person typed spaces.
  const std::string text = replace_all(decode_text(description), "\xC2\xA0", " ");
  Strings lines;
  std::string fence;
  bool in_comment = false;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view content = trim(line);
    const bool starts_block = lines.empty() || trim(lines.back()).empty();
    const bool is_code = starts_block && (line.starts_with("    ") || line.starts_with('\t'));
    lines.emplace_back();
    if (!fence.empty()) {
      if (content.starts_with(fence) && fence_of(content) == content) {
        fence.clear();
      }
    } else if (!in_comment && !is_code && !opening_fence(content).empty()) {
      fence = opening_fence(content);
    } else if (in_comment || (!is_code && !content.starts_with('>'))) {
      lines.back() = without_comments(line, in_comment);
    }
  }
  return lines;
}

}  // namespace ci_driver::plan
