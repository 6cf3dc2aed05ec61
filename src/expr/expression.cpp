#include "ci_driver/expr/expression.hpp"

#include "syntax.hpp"

namespace ci_driver::expr {
namespace {

void collect(const Node& node, std::vector<Reference>& references, std::vector<Name>& calls) {
  if (auto reference = as_reference(node)) {
    references.push_back(std::move(*reference));
    return;
  }
  if (node.function && node.function->is_status) {
    calls.push_back({std::string(node.function->name), node.offset, node.length});
  }
  for (const Node& operand : node.operands) {
    collect(operand, references, calls);
  }
}

void collect_comparisons(const Node& node, std::vector<Comparison>& found) {
  const bool is_search = node.function != nullptr && node.function->name == "contains";
  const auto try_pair = [&](const Node& subject, const Node& literal) {
    auto reference = as_reference(subject);
    if (reference && literal.kind == Node::Kind::literal) {
      found.push_back(
          {std::move(*reference), literal.value, literal.offset, literal.length, is_search});
    }
  };
  if (node.kind == Node::Kind::equal || node.kind == Node::Kind::unequal) {
    try_pair(node.operands[0], node.operands[1]);
    try_pair(node.operands[1], node.operands[0]);
  } else if (is_search) {
    try_pair(node.operands[0], node.operands[1]);
  }
  for (const Node& operand : node.operands) {
    collect_comparisons(operand, found);
  }
}

void collect_switches(const Node& node, bool is_tested, std::vector<Reference>& found) {
  if (auto reference = as_reference(node); reference && is_tested) {
    found.push_back(std::move(*reference));
  }
  const bool is_chain = node.kind == Node::Kind::all || node.kind == Node::Kind::any;
  for (const Node& operand : node.operands) {
    const bool is_guard = node.kind == Node::Kind::all && &operand != &node.operands.back();
    collect_switches(operand,
                     node.kind == Node::Kind::negate || is_guard || (is_chain && is_tested), found);
  }
}

/// Whether the text of a node's operand can be part of the node's value.
bool passes_on(const Node& node, std::size_t operand) {
  const bool is_last = operand + 1 == node.operands.size();
  switch (node.kind) {
    case Node::Kind::any:
    case Node::Kind::every: return true;
    case Node::Kind::all: return is_last;  // An earlier one is the value only if it is false.
    case Node::Kind::index: return operand == 0;
    case Node::Kind::call:
      if (node.function->name == "case") {
        return is_last || operand % 2 == 1;
      }
      return !has(std::array{"contains", "startsWith", "endsWith", "matches", "hashFiles"},
                  node.function->name);
    default: return false;
  }
}

void collect_carried(const Node& node, std::vector<Reference>& found) {
  if (auto reference = as_reference(node)) {
    found.push_back(std::move(*reference));
    return;
  }
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    if (passes_on(node, i)) {
      collect_carried(node.operands[i], found);
    }
  }
}

}  // namespace

std::optional<Reference> as_reference(const Node& node) {
  if (node.kind == Node::Kind::context) {
    return Reference{{{node.value.text(), node.offset, node.length}}, node.offset + node.length};
  }
  if (node.kind != Node::Kind::index || node.operands[1].value.kind() != Value::Kind::string ||
      node.operands[1].kind != Node::Kind::literal) {
    return std::nullopt;
  }
  auto reference = as_reference(node.operands[0]);
  if (reference) {
    const Node& member = node.operands[1];
    reference->path.push_back({member.value.text(), member.offset, member.length});
    reference->end = node.end;
  }
  return reference;
}

Context& Context::set(std::string_view name, Value value) {
  std::erase_if(names, [&](const auto& entry) { return entry.first == name; });
  names.emplace_back(name, std::move(value));
  return *this;
}

Value Context::get(std::string_view name) const {
  const auto found = std::ranges::find(names, name, &Object::value_type::first);
  return found == names.end() ? Value() : found->second;
}

Strings Reference::lower_path() const {
  Strings names;
  for (const Name& step : path) {
    names.push_back(lower_ascii(step.name));
  }
  return names;
}

bool Reference::covers(std::string_view member) const {
  return path.size() == 1 || same_name(path[1].name, member);
}

Value Reference::resolve(const Context& context) const {
  const auto found = std::ranges::find_if(
      context.names, [&](const auto& entry) { return same_name(entry.first, root().name); });
  const Value* value = found == context.names.end() ? nullptr : &found->second;
  for (std::size_t i = 1; value && i < path.size(); ++i) {
    value = value->member(path[i].name);
  }
  return value ? *value : Value();
}

Expression Expression::parse(std::string_view source, Dialect dialect) {
  Expression expression;
  expression.m_source = source;
  expression.m_root = std::make_shared<const Node>(parse_tree(source, dialect));
  collect(*expression.m_root, expression.m_references, expression.m_status_calls);
  return expression;
}

Value Expression::evaluate(const Context& context) const {
  return evaluate_tree(*m_root, context);
}

std::vector<Comparison> Expression::comparisons() const {
  std::vector<Comparison> found;
  collect_comparisons(*m_root, found);
  return found;
}

std::vector<Reference> Expression::switches(bool is_condition) const {
  std::vector<Reference> found;
  collect_switches(*m_root, is_condition, found);
  return found;
}

std::vector<Reference> Expression::carried() const {
  std::vector<Reference> found;
  collect_carried(*m_root, found);
  return found;
}

bool Expression::is_reference() const {
  return as_reference(*m_root).has_value();
}

}  // namespace ci_driver::expr
