#include "ci_driver/yaml/parse.hpp"

#include <array>
#include <map>
#include <sstream>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/templates.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::yaml {
namespace {

constexpr std::size_t k_deepest = 64;
/// With aliases expanded: a node counts as 64 bytes and its text.
constexpr std::size_t k_largest_tree = std::size_t{16} << 20U;

std::size_t weight(const Node& node) {
  std::size_t total = 64 + node.text.size();
  for (const Node& item : node.items) {
    total += weight(item);
  }
  for (const Entry& entry : node.entries) {
    total += entry.name.size() + weight(entry.value);
  }
  return total;
}

std::size_t offset_of(const YAML::Mark& mark) {
  return static_cast<std::size_t>(std::max(mark.pos, 0));
}

/// Builds the tree from yaml-cpp's events: its own tree drops repeated keys and quoting.
class Builder final : public YAML::EventHandler {
public:
  Builder(std::shared_ptr<const Source> source, Diagnostics& diagnostics)
      : m_source(std::move(source)), m_diagnostics(diagnostics) {}

  Node take() { return std::move(m_root); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override { ++m_documents; }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // yaml-cpp takes `Null` and `NULL` for null too, and `null` even as a key.
    const std::string_view word = rest(offset_of(mark)).substr(0, 4);
    const bool is_key = rest(offset_of(mark) + 4).starts_with(':');
    if (is_key == wants_key() && (word == "Null" || word == "NULL" || (is_key && word == "null"))) {
      OnScalar(mark, "?", anchor, std::string(word));
      return;
    }
    // An empty value's mark is that of whatever comes next, so it borrows its key's place.
    const bool has_key = !m_open.empty() && m_open.back().key;
    finish({.span = has_key ? m_open.back().key->span : span_at(offset_of(mark), 1)}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = m_anchors.find(anchor);
    if (found == m_anchors.end()) {
      throw SyntaxError(offset_of(mark), 1, "this alias is inside the value that it names");
    }
    grow(weight(found->second), offset_of(mark));
    finish(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    std::size_t offset = offset_of(mark);
    if (tag != "?" && tag != "!" && tag != "tag:yaml.org,2002:str") {
      m_diagnostics.error(span_at(offset, 1), "YAML takes a leading '!' for a tag",
                          "put the value in quotes");
    } else if (tag == "!" && rest(offset).starts_with('!')) {
      m_diagnostics.error(span_at(offset, 1), "YAML drops a leading '!'",
                          "put the value in quotes");
    }
    if (anchor != YAML::NullAnchor && rest(offset).starts_with('&')) {
      const std::string_view text = m_source->text;
      offset =
          std::min(text.find_first_not_of(" \n", text.find_first_of(" \n", offset)), text.size());
    }
    Node node{.kind = Node::Kind::scalar, .text = value, .bare = tag == "?"};
    // YAML's core schema, and so GitHub, has three spellings of each boolean.
    if (node.bare && !wants_key() && has(std::array{"True", "TRUE", "False", "FALSE"}, value)) {
      node.text = lower_ascii(value);
    }
    const std::string_view line = first_line(rest(offset));
    const std::size_t written = std::min(line.size(), value.size() + (node.bare ? 0 : 2));
    node.span = span_at(offset, written);
    if (const auto after = trim(line.substr(written)); after.starts_with("# ")) {
      node.comment = trim(after.substr(2));
    }
    grow(weight(node), offset);
    finish(std::move(node), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    std::optional<Node> key = {};
    std::vector<Node> merged = {};
    std::map<std::string, Span> seen = {};
  };

  [[nodiscard]] std::string_view rest(std::size_t offset) const {
    return std::string_view(m_source->text).substr(std::min(offset, m_source->text.size()));
  }
  [[nodiscard]] Span span_at(std::size_t offset, std::size_t length) const {
    return {m_source, offset, length};
  }
  [[nodiscard]] bool wants_key() const {
    return !m_open.empty() && m_open.back().node.is_map() && !m_open.back().key;
  }

  void grow(std::size_t added, std::size_t offset) {
    m_weight += added;
    if (m_weight > k_largest_tree) {
      throw SyntaxError(
          offset, 1,
          fmt::format("with its aliases expanded, the file passes the limit of {} MiB",
                      k_largest_tree >> 20U));
    }
  }

  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (m_open.size() >= k_deepest) {
      throw SyntaxError(offset_of(mark), 1,
                        fmt::format("this nests deeper than the limit of {}", k_deepest));
    }
    grow(weight({}), offset_of(mark));
    m_open.push_back({{.kind = kind, .span = span_at(offset_of(mark), 1)}, anchor});
  }

  void close() {
    Open closed = std::move(m_open.back());
    m_open.pop_back();
    std::vector<Entry> inherited;
    for (Node& map : closed.merged) {
      for (Entry& entry : map.entries) {
        if (closed.seen.emplace(entry.name, entry.name_span).second) {
          inherited.push_back(std::move(entry));
        }
      }
    }
    auto& entries = closed.node.entries;
    entries.insert(entries.begin(), std::make_move_iterator(inherited.begin()),
                   std::make_move_iterator(inherited.end()));
    finish(std::move(closed.node), closed.anchor);
  }

  void finish(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      m_anchors[anchor] = node;
    }
    if (m_open.empty()) {
      finish_document(std::move(node));
    } else if (Open& parent = m_open.back(); parent.node.is_list()) {
      parent.node.items.push_back(std::move(node));
    } else if (!parent.key) {
      parent.key = std::move(node);
    } else {
      add_entry(parent, *std::exchange(parent.key, std::nullopt), std::move(node));
    }
  }

  void finish_document(Node node) {
    if (m_documents == 0) {
      m_root = std::move(node);
    } else if (!node.is_null()) {
      throw SyntaxError(node.span.offset, 1, "a second YAML document starts here");
    } else if (m_documents > k_deepest) {  // yaml-cpp gives empty ones for ever at a stray comma.
      throw SyntaxError(node.span.offset, 1, "this is not YAML");
    }
  }

  void add_entry(Open& map, const Node& key, Node value) {
    if (!key.is_scalar()) {
      m_diagnostics.error(key.span, "a key must be text",
                          "inside { } and [ ], a value with '${{ }}' needs quotes");
    } else if (key.bare && key.text == "<<") {
      std::vector<Node> maps = value.is_list() ? std::move(value.items) : std::vector{value};
      for (Node& merged : maps) {
        if (!merged.is_map()) {
          m_diagnostics.error(key.span, "'<<' merges a map, or a list of maps");
        }
        map.merged.push_back(std::move(merged));
      }
    } else if (const auto [first, is_new] = map.seen.emplace(key.text, key.span); !is_new) {
      m_diagnostics.error(key.span, fmt::format("repeated key '{}'", key.text),
                          fmt::format("it is already on line {}", first->second.line()));
    } else {
      map.node.entries.push_back({key.text, key.span, std::move(value)});
    }
  }

  std::shared_ptr<const Source> m_source;
  Diagnostics& m_diagnostics;
  std::vector<Open> m_open;
  std::map<YAML::anchor_t, Node> m_anchors;
  std::size_t m_weight = 0;
  std::size_t m_documents = 0;
  Node m_root;
};

constexpr std::string_view k_no_break_space = "\u00a0";

/// Finds the first no-break space that indents a line, or follows a key's colon or an item's dash.
std::size_t find_no_break_indent(std::string_view text) {
  for (auto at = text.find(k_no_break_space); at != std::string_view::npos;
       at = text.find(k_no_break_space, at + 1)) {
    std::string_view before = text.substr(0, at);
    before.remove_prefix(before.rfind('\n') + 1);
    before.remove_prefix(std::min(before.find_first_not_of(" -"), before.size()));
    if (before.empty() ||
        (before.ends_with(':') && is_word(before.substr(0, before.size() - 1), "_-"))) {
      return at;
    }
  }
  return std::string_view::npos;
}

/// The usual causes behind yaml-cpp's terse messages.
std::string guess_cause(const Span& span, std::string_view message) {
  const std::string_view text = span.source->text;
  const std::string_view line =
      first_line(text.substr(text.substr(0, span.offset).rfind('\n') + 1));
  if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) {
    return "indent with spaces, not tabs";
  }
  if (contains(message, "alias") || contains(message, "anchor")) {
    return "a value that starts with '*' needs quotes, unless it names an anchor above";
  }
  if (contains(message, "flow")) {
    return "look for an unclosed bracket; inside [ ] and { }, a value with '${{', '[', '?' or ',' "
           "needs quotes";
  }
  if (contains(message, "map value")) {
    return "check the indentation; a value with ': ' in it needs quotes";
  }
  return contains(message, "end of") ? "check the indentation" : "";
}

}  // namespace

std::optional<Node> parse(std::string name, std::string_view bytes, Diagnostics& diagnostics) {
  const auto source =
      std::make_shared<const Source>(Source{std::move(name), decode_text(std::string(bytes))});
  const std::size_t stray = std::min(find_invalid_utf8(source->text), source->text.find('\0'));
  if (stray != std::string::npos) {
    diagnostics.error({source, stray, 1}, "this is not UTF-8 text", "save the file as UTF-8");
    return std::nullopt;
  }
  if (const std::size_t at = find_no_break_indent(source->text); at != std::string::npos) {
    diagnostics.error({source, at, k_no_break_space.size()},
                      "this is a no-break space, which YAML takes for a letter",
                      "it comes with text copied from a web page; type a plain space");
    return std::nullopt;
  }
  try {
    // Without a final newline, yaml-cpp drops the last one of a block scalar.
    std::istringstream stream(source->text.ends_with('\n') ? source->text : source->text + "\n");
    YAML::Parser parser(stream);
    Builder builder(source, diagnostics);
    while (parser.HandleNextDocument(builder)) {
    }
    Node root = builder.take();
    if (root.is_null()) {
      root.span = {source, 0, 0};
    }
    return root;
  } catch (const YAML::Exception& error) {
    const Span span{source, std::min(offset_of(error.mark), trim_end(source->text).size()), 1};
    diagnostics.error(span, "bad YAML: " + error.msg, guess_cause(span, error.msg));
  } catch (const SyntaxError& error) {
    diagnostics.error({source, error.offset, error.length}, error.what());
  }
  return std::nullopt;
}

Node parse_template(std::string_view path) {
  Diagnostics diagnostics;
  auto root = parse(fmt::format("<built-in>/{}", path), embedded_template(path), diagnostics);
  if (!root || diagnostics.has_errors()) {
    throw std::logic_error(fmt::format("the built-in template {} is broken", path));
  }
  return std::move(*root);
}

}  // namespace ci_driver::yaml
