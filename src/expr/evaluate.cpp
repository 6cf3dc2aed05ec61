#include <cmath>

#include "syntax.hpp"

namespace ci_driver::expr {
namespace {

const Value* element(const Value& container, const Value& key) {
  if (const Array* items = container.array()) {
    const double index = std::floor(key.number());
    const bool inside = index >= 0 && index < static_cast<double>(items->size());
    return inside ? &(*items)[static_cast<std::size_t>(index)] : nullptr;
  }
  return key.is_primitive() ? container.member(key.text()) : nullptr;
}

void append_all(Array& results, const Value& container) {
  if (const Array* items = container.array()) {
    results.insert(results.end(), items->begin(), items->end());
  } else if (const Object* members = container.object()) {
    for (const auto& [name, value] : *members) {
      results.push_back(value);
    }
  }
}

/// After a `*`, each further access applies to every element.
bool is_filtered(const Node& node) {
  return node.kind == Node::Kind::every ||
         (node.kind == Node::Kind::index && is_filtered(node.operands.front()));
}

Value access(const Node& node, const Context& context) {
  const Value subject = evaluate_tree(node.operands.front(), context);
  const Value key =
      node.kind == Node::Kind::index ? evaluate_tree(node.operands[1], context) : Value();
  if (!is_filtered(node)) {
    const Value* found = element(subject, key);
    return found ? *found : Value();
  }
  Array results;
  const Value containers = is_filtered(node.operands.front()) ? subject : Value(Array(1, subject));
  for (const Value& container : *containers.array()) {
    if (node.kind == Node::Kind::every) {
      append_all(results, container);
    } else if (const Value* found = element(container, key)) {
      results.push_back(*found);
    }
  }
  return results;
}

/// The first operand whose truth is `wanted`, or else the last.
Value first_that_is(bool wanted, const Arguments& operands) {
  Value value;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    value = operands[i];
    if (value.truthy() == wanted) {
      break;
    }
  }
  return value;
}

}  // namespace

Value Arguments::operator[](std::size_t index) const {
  return evaluate_tree(nodes[index], context);
}

Value evaluate_tree(const Node& node, const Context& context) {
  const Arguments operands{node.operands, context};
  const auto order = [&] { return operands[0].compare(operands[1]); };
  switch (node.kind) {
    case Node::Kind::literal: break;
    case Node::Kind::context: return Reference{{{node.value.text(), 0, 0}}, 0}.resolve(context);
    case Node::Kind::index:
    case Node::Kind::every: return access(node, context);
    case Node::Kind::negate: return !operands[0].truthy();
    case Node::Kind::all: return first_that_is(false, operands);
    case Node::Kind::any: return first_that_is(true, operands);
    case Node::Kind::equal: return std::is_eq(order());
    case Node::Kind::unequal: return std::is_neq(order());
    case Node::Kind::less: return std::is_lt(order());
    case Node::Kind::at_most: return std::is_lteq(order());
    case Node::Kind::greater: return std::is_gt(order());
    case Node::Kind::at_least: return std::is_gteq(order());
    case Node::Kind::call: return node.function->call(operands);
  }
  return node.value;
}

}  // namespace ci_driver::expr
