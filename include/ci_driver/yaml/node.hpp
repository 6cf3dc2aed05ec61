#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/diagnostics.hpp"

namespace ci_driver::yaml {

struct Node;

/// One key of a map, with its value. It is a template only so that Node can contain a list of
/// entries while Node is still an incomplete type.
template <typename Value>
struct EntryOf {
  std::string name;
  Span name_span;
  Value value;
};
using Entry = EntryOf<Node>;

/// How `emit` is to write a value. None of it changes what the value means.
struct Layout {
  Strings above = {};       ///< Comment lines before its key or dash, without their `#`.
  std::string anchor = {};  ///< The first value with this anchor is written; the rest are aliases.
  bool is_compact = false;  ///< A short map goes on one line, and a long line is folded.
};

/// A YAML value that keeps a scalar's text and a map's order, and knows where it was written.
struct Node {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string text = {};
  /// Written without quotes, so that a reader may take it for a number or a boolean.
  bool bare = false;
  std::string comment = {};  ///< What followed a scalar on its line, after the `#`.
  std::vector<Node> items = {};
  std::vector<Entry> entries = {};
  Span span = {};
  Layout layout = {};

  /// A string, which is quoted on writing if a reader could take it for anything else.
  [[nodiscard]] static Node of(std::string text);
  /// A number or a boolean, which is written without quotes.
  [[nodiscard]] static Node literal(std::string text);
  [[nodiscard]] static Node list_of(const Strings& texts);
  [[nodiscard]] static Node map_of(const StringMap& texts);

  [[nodiscard]] bool is_null() const { return kind == Kind::null; }
  [[nodiscard]] bool is_scalar() const { return kind == Kind::scalar; }
  [[nodiscard]] bool is_list() const { return kind == Kind::list; }
  [[nodiscard]] bool is_map() const { return kind == Kind::map; }
  /// Whether the node is an unquoted `true` or `false`.
  [[nodiscard]] bool is_boolean() const;

  [[nodiscard]] const Node* find(std::string_view key) const;
  /// The value of `key`, added as null if it is missing. A null node becomes a map.
  Node& operator[](std::string_view key);
  void erase(std::string_view key);

  /// Whether two nodes hold the same texts in the same order, however they are written.
  bool operator==(const Node& other) const;
};

/// Finds in the file the `length` bytes at `offset` of a scalar's `text`, given the scalar's span.
/// Quoting, folding and indentation make positions in the text differ from those in the file.
[[nodiscard]] Span locate(const Span& scalar, std::string_view text, std::size_t offset,
                          std::size_t length);

}  // namespace ci_driver::yaml
