#include <set>
#include <vector>

#include <cmark-gfm.h>
#include <fmt/core.h>

#include "ci_driver/base/handle.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/plan/trailers.hpp"

namespace ci_driver::plan {
namespace {

constexpr std::string_view k_comment_start = "<!--";
constexpr std::string_view k_comment_end = "-->";

/// Adds `line` to the outline: the copy of a description that cmark-gfm parses. The outline keeps
/// what decides where code is. It leaves out links, emphasis, HTML tags and very deep nesting, on
/// which cmark-gfm takes quadratic time. cmark-gfm's columns are unreliable, so each `<!--` is
/// followed by its position in the description, in which `line` starts at `offset`.
void add_to_outline(std::string_view line, std::size_t offset, std::string& outline) {
  constexpr std::size_t longest_prefix = 64;
  const std::size_t prefix = std::min(line.find_first_not_of(" \t>-+*.)0123456789"), line.size());
  outline += line.substr(0, std::min(prefix, longest_prefix));
  if (prefix > longest_prefix && contains(line.substr(0, prefix), k_comment_end)) {
    outline += k_comment_end;
  }
  for (std::size_t at = prefix; at < line.size(); ++at) {
    if (line.substr(at).starts_with(k_comment_start)) {
      outline += fmt::format("{}{} ", k_comment_start, offset + at);
      at += k_comment_start.size() - 1;
    } else {
      outline += has(std::string_view("<[]*_\r"), line[at]) ? 'x' : line[at];
    }
  }
  if (outline.ends_with('\\')) {  // cmark-gfm does not count a line that ends so.
    outline += ' ';
  }
  outline += '\n';
}

bool starts_with_fence(std::string_view line) {
  return trim(line).starts_with("```") || trim(line).starts_with("~~~");
}

/// cmark-gfm counts lines from one.
std::size_t line_index(int number) {
  return static_cast<std::size_t>(number - 1);
}

/// Where a description has code.
struct MarkdownCode {
  std::vector<std::string_view> lines;        ///< All of the description's.
  std::set<std::size_t> block_lines = {};     ///< Positions in `lines`.
  std::set<std::size_t> comment_starts = {};  ///< The position of each `<!--` inside inline code.

  void add_block(cmark_node* block) {
    int length = 0;
    int indent = 0;
    char fence = 0;
    const bool is_fenced = cmark_node_get_fenced(block, &length, &indent, &fence) != 0;
    // Its end line is one too late where a quote or a list item ends around an open fence.
    const std::string_view content = cmark_node_get_literal(block);
    const auto count =
        static_cast<std::size_t>(std::ranges::count(content, '\n')) + (is_fenced ? 1U : 0U);
    const std::size_t first = line_index(cmark_node_get_start_line(block));
    for (std::size_t line = first; line < first + count; ++line) {
      block_lines.insert(line);
    }
    const std::string_view opening = lines.at(first);
    if (is_fenced && !has(opening.substr(0, opening.find(fence)), '>')) {
      add_until_fence(first + count);
    }
  }

  /// Markdown ends a list item's block at a line that is indented too little. Its author means it
  /// to go on to the closing fence.
  void add_until_fence(std::size_t line) {
    while (line < lines.size() && !starts_with_fence(lines[line]) &&
           block_lines.insert(line).second) {
      ++line;
    }
  }

  void add_inline(cmark_node* span) {
    // Fences that are indented too far for a block make inline code of the lines between them.
    const std::size_t first = line_index(cmark_node_get_start_line(span));
    const std::size_t last = line_index(cmark_node_get_end_line(span));
    if (first < last && starts_with_fence(lines.at(first))) {
      for (std::size_t line = first + 1; line <= last; ++line) {
        block_lines.insert(line);
      }
    }
    std::string_view code = cmark_node_get_literal(span);
    for (auto at = code.find(k_comment_start); at != std::string_view::npos;
         at = code.find(k_comment_start)) {
      code.remove_prefix(at + k_comment_start.size());
      comment_starts.insert(parse_unsigned(code.substr(0, code.find(' '))).value());
    }
  }
};

MarkdownCode find_code(std::string_view text) {
  MarkdownCode code{split(text, '\n')};
  std::string outline;
  for (const std::string_view line : code.lines) {
    add_to_outline(line, static_cast<std::size_t>(line.data() - text.data()), outline);
  }
  const Handle<cmark_node, cmark_node_free> document(
      cmark_parse_document(outline.data(), outline.size(), CMARK_OPT_SOURCEPOS));
  const Handle<cmark_iter, cmark_iter_free> nodes(cmark_iter_new(document.get()));
  while (cmark_iter_next(nodes.get()) != CMARK_EVENT_DONE) {
    cmark_node* node = cmark_iter_get_node(nodes.get());
    if (cmark_node_get_type(node) == CMARK_NODE_CODE_BLOCK) {
      code.add_block(node);
    } else if (cmark_node_get_type(node) == CMARK_NODE_CODE) {
      code.add_inline(node);
    }
  }
  return code;
}

/// Removes HTML comments from `line`, which starts at `offset`. `in_comment` says whether one is
/// open, before the call and after it.
std::string without_comments(std::string_view line, std::size_t offset, const MarkdownCode& code,
                             bool& in_comment) {
  std::string kept;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::string_view rest = line.substr(at);
    if (in_comment && rest.starts_with(k_comment_end)) {
      in_comment = false;
      at += k_comment_end.size() - 1;
    } else if (!in_comment && rest.starts_with(k_comment_start) &&
               !code.comment_starts.contains(offset + at)) {
      in_comment = true;
      at += k_comment_start.size() - 1;
    } else if (!in_comment) {
      kept += line[at];
    }
  }
  return kept;
}

}  // namespace

Strings visible_lines(std::string_view description) {
  // Browsers and word processors put no-break spaces where a person typed spaces.
  const std::string text = replace_all(decode_text(std::string(description)), "\xC2\xA0", " ");
  const MarkdownCode code = find_code(text);
  Strings lines;
  bool in_comment = false;
  for (const std::string_view line : code.lines) {
    // Markdown draws the line below a quoted one into the quote, which its author rarely means.
    const bool is_quoted = trim(line).starts_with('>');
    if (!in_comment && (is_quoted || code.block_lines.contains(lines.size()))) {
      lines.emplace_back();
    } else {
      const auto offset = static_cast<std::size_t>(line.data() - text.data());
      lines.push_back(without_comments(line, offset, code, in_comment));
    }
  }
  return lines;
}

}  // namespace ci_driver::plan
