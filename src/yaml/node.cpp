#include "ci_driver/yaml/node.hpp"

namespace ci_driver::yaml {

Node Node::of(std::string text) {
  return {.kind = Kind::scalar, .text = std::move(text)};
}

Node Node::literal(std::string text) {
  return {.kind = Kind::scalar, .text = std::move(text), .bare = true};
}

Node Node::list_of(const Strings& texts) {
  Node list{.kind = Kind::list};
  std::ranges::transform(texts, std::back_inserter(list.items), of);
  return list;
}

Node Node::map_of(const StringMap& texts) {
  Node map{.kind = Kind::map};
  for (const auto& [name, text] : texts) {
    map[name] = of(text);
  }
  return map;
}

bool Node::is_boolean() const {
  return bare && (text == "true" || text == "false");
}

const Node* Node::find(std::string_view key) const {
  const Entry* entry = find_named(entries, key);
  return entry ? &entry->value : nullptr;
}

Node& Node::operator[](std::string_view key) {
  kind = Kind::map;
  Entry* entry = find_named(entries, key);
  return (entry ? *entry : entries.emplace_back(Entry{std::string(key), span, {}})).value;
}

void Node::erase(std::string_view key) {
  std::erase_if(entries, [&](const Entry& entry) { return entry.name == key; });
}

bool Node::operator==(const Node& other) const {
  return kind == other.kind && text == other.text && items == other.items &&
         std::ranges::equal(entries, other.entries, [](const Entry& a, const Entry& b) {
           return a.name == b.name && a.value == b.value;
         });
}

Span locate(const Span& scalar, std::string_view text, std::size_t offset, std::size_t length) {
  const std::string_view source = scalar.source->text;
  std::size_t at = std::min(scalar.offset, source.size());
  if (source.substr(at).starts_with('|') || source.substr(at).starts_with('>')) {
    at = source.find('\n', at);
  }
  // The text's visible characters come in the same order in the file, with others between them.
  std::size_t start = std::string_view::npos;
  for (std::size_t i = 0; i < std::min(text.size(), offset + std::max<std::size_t>(length, 1));
       ++i) {
    if (static_cast<unsigned char>(text[i]) <= ' ') {
      continue;
    }
    at = source.find(text[i], at);
    if (at == std::string_view::npos) {
      return scalar;
    }
    if (i >= offset) {
      start = std::min(start, at);
    }
    ++at;
  }
  start = std::min(start, at);
  return {scalar.source, start, at - start};
}

}  // namespace ci_driver::yaml
