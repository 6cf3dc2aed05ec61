#include "nodes.hpp"

namespace ci_driver::importer {
namespace {

bool has_expression(const Node& node) {
  return contains(node.text, "${{");
}

Node node_of_value(const expr::Value& value) {
  Node node = value.array() ? Node::list_of({}) : Node::map_of({});
  for (const expr::Value& item : value.array() ? *value.array() : expr::Array()) {
    node.items.push_back(node_of_value(item));
  }
  for (const auto& [name, item] : value.object() ? *value.object() : expr::Object()) {
    node[name] = node_of_value(item);
  }
  if (!value.is_primitive()) {
    return node;
  }
  const bool is_typed =
      value.kind() == expr::Value::Kind::boolean || value.kind() == expr::Value::Kind::number;
  return is_typed ? Node::literal(value.text()) : Node::of(Term::of(value).as_template());
}

}  // namespace

const Node& member(const Node& node, std::string_view path) {
  static const Node missing;
  const Node* found = &node;
  for (const std::string_view key : split(path, '.')) {
    found = found ? found->find(key) : nullptr;
  }
  return found ? *found : missing;
}

const Node* find_any_case(const Node& map, std::string_view key) {
  const auto found = std::ranges::find_if(
      map.entries, [&](const yaml::Entry& entry) { return expr::same_name(entry.name, key); });
  return found == map.entries.end() ? nullptr : &found->value;
}

Strings texts_in(const Node& node) {
  Strings texts;
  std::ranges::transform(node.items, std::back_inserter(texts), &Node::text);
  return node.is_scalar() ? Strings{node.text} : texts;
}

std::string all_text(const Node& node) {
  std::string text = node.is_scalar() ? node.text + "\n" : "";
  for (const Node& item : node.items) {
    text += all_text(item);
  }
  for (const yaml::Entry& entry : node.entries) {
    text += all_text(entry.value);
  }
  return text;
}

Term term_in(const Node& scalar) {
  if (has_expression(scalar)) {
    return Term::parse_value(scalar.text);
  }
  if (scalar.is_boolean()) {
    return Term::of(scalar.text == "true");
  }
  const bool is_number = scalar.bare && std::ranges::any_of(scalar.text, is_digit);
  if (const auto number = is_number ? expr::parse_number(scalar.text) : std::nullopt) {
    return Term::of(*number);
  }
  return scalar.is_null() ? Term() : Term::of(scalar.text);
}

Term condition_in(const Node& owner) {
  const Node* condition = owner.find("if");
  return condition ? term_in(*condition).as_condition() : Term::of(true);
}

Node node_of(const Term& term, const Node& like) {
  Node node = term.constant() ? node_of_value(*term.constant()) : Node::of(term.as_template());
  node.comment = like.comment;
  node.layout = like.layout;
  return node;
}

Node condition_node(const Term& term, const Node& like) {
  Node node = compact(node_of(term, like));
  node.text = term.source();
  return node;
}

Node with_terms(Node node, const std::function<Term(const Term&)>& change) {
  if (has_expression(node)) {
    return node_of(change(term_in(node)), node);
  }
  for (Node& item : node.items) {
    item = with_terms(std::move(item), change);
  }
  for (yaml::Entry& entry : node.entries) {
    entry.value = with_terms(std::move(entry.value), change);
  }
  return node;
}

Node rewritten(Node node, const Term::Rule& rule) {
  return with_terms(std::move(node), [&](const Term& term) { return term.rewritten(rule); });
}

std::vector<Term> references_in(const Node& node) {
  std::vector<Term> found;
  std::ignore = rewritten(node, [&](const Term& term) {
    if (!term.path().empty()) {
      found.push_back(term);
    }
    return std::nullopt;
  });
  return found;
}

bool reads(const Node& node, std::string_view start) {
  return std::ranges::any_of(references_in(node),
                             [&](const Term& reference) { return reference.is_under(start); });
}

std::string reference_to(const Node& step) {
  return "steps." + member(step, "id").text;
}

Term with_members(Term value, const Term& reference, std::size_t from) {
  for (; from < reference.path().size(); ++from) {
    value = Term::apply("[]", {value, Term::of(reference.path()[from])});
  }
  return value;
}

Term conjunction(std::vector<Term> conditions) {
  return Term::apply("&&", std::move(conditions)).as_condition();
}

Term disjunction(std::vector<Term> conditions) {
  return Term::apply("||", std::move(conditions)).as_condition();
}

Term equals(const Term& term, const expr::Value& value) {
  return Term::apply("==", {term, Term::of(value)});
}

Node compact(Node node) {
  node.layout.is_compact = true;
  return node;
}

Node one_or_list(const Strings& texts) {
  return texts.size() == 1 ? Node::of(texts.front()) : compact(Node::list_of(texts));
}

void remark(Node& node, std::string_view comment) {
  node.layout.above.push_back(" " + std::string(comment));
}

}  // namespace ci_driver::importer
