// yaml-cpp drops comments, so they are read from the source, around the positions that it reports.
#include "ci_driver/yaml/comments.hpp"

#include <set>

namespace ci_driver::yaml {
namespace {

class CommentFinder {
public:
  void visit(Node& node) {
    for (Node& item : node.items) {
      item.layout.above = take_above(item.span);
      visit(item);
    }
    for (Entry& entry : node.entries) {
      entry.value.layout.above = take_above(entry.name_span);
      visit(entry.value);
    }
  }

private:
  /// The comments above the line that `span` starts. Each goes to the first that asks for it.
  Strings take_above(const Span& span) {
    std::string_view before = std::string_view(span.source->text).substr(0, span.offset);
    const std::size_t start = before.find_last_not_of(" -") + 1;
    if ((start > 0 && before[start - 1] != '\n') || !m_taken.insert(start).second) {
      return {};
    }
    const std::size_t indent = std::min(before.find('-', start), before.size()) - start;
    Strings comments;
    for (before = before.substr(0, start); !before.empty();) {
      before.remove_suffix(1);
      const std::string_view line = before.substr(before.rfind('\n') + 1);
      before.remove_suffix(line.size());
      // A line that is indented further may belong to a script.
      if (trim(line).starts_with('#') && line.find('#') <= indent) {
        comments.emplace_back(trim(line).substr(1));
      } else if (!trim(line).empty()) {
        break;
      }
    }
    return {comments.rbegin(), comments.rend()};
  }

  std::set<std::size_t> m_taken;
};

}  // namespace

void attach_comments(Node& root) {
  CommentFinder().visit(root);
}

}  // namespace ci_driver::yaml
