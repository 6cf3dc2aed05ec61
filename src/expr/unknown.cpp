// Evaluation in a context of which a part is not known yet.

#include "ci_driver/base/error.hpp"
#include "syntax.hpp"

namespace ci_driver::expr {
namespace {

/// Whether `reference` is `name`, is inside it, or is the object that it is a member of.
bool overlaps(std::string_view name, const Reference& reference) {
  // A step may have dots of its own, as a job's name may.
  for (const Name& step : reference.path) {
    const std::size_t size = step.name.size();
    if (!same_name(name.substr(0, size), step.name) || (name.size() > size && name[size] != '.')) {
      return false;
    }
    if (name.size() == size) {
      break;
    }
    name.remove_prefix(size + 1);
  }
  return true;
}

bool is_known_reference(const Reference& reference, const Context& context) {
  return std::ranges::none_of(context.unknown,
                              [&](const std::string& path) { return overlaps(path, reference); });
}

bool is_known_tree(const Node& node, const Context& context) {
  if (const auto reference = as_reference(node)) {
    return is_known_reference(*reference, context);
  }
  return std::ranges::all_of(node.operands,
                             [&](const Node& operand) { return is_known_tree(operand, context); });
}

Truth opposite(Truth truth) {
  if (truth == Truth::maybe) {
    return truth;
  }
  return truth == Truth::yes ? Truth::no : Truth::yes;
}

Truth truth_of(const Node& node, const Context& context);

/// The truth of a chain of `&&` or `||`. The first operand whose truth is `decisive` settles it.
Truth truth_of_chain(const Node& node, const Context& context, Truth decisive) {
  Truth truth = opposite(decisive);
  for (const Node& operand : node.operands) {
    try {
      const Truth own = truth_of(operand, context);
      if (own == decisive) {
        return decisive;
      }
      truth = own == Truth::maybe ? own : truth;
    } catch (const UserError&) {
      if (truth != Truth::maybe) {  // Else an earlier operand may keep it from being evaluated.
        throw;
      }
    }
  }
  return truth;
}

Truth truth_of(const Node& node, const Context& context) {
  switch (node.kind) {
    case Node::Kind::negate: return opposite(truth_of(node.operands.front(), context));
    case Node::Kind::all: return truth_of_chain(node, context, Truth::no);
    case Node::Kind::any: return truth_of_chain(node, context, Truth::yes);
    default: break;
  }
  if (is_known_tree(node, context)) {
    return evaluate_tree(node, context).truthy() ? Truth::yes : Truth::no;
  }
  // An object is true whatever its members are.
  const auto reference = as_reference(node);
  return reference && reference->resolve(context).object() ? Truth::yes : Truth::maybe;
}

void add_value(const Node& node, const Context& context, Array& outcomes) {
  try {
    outcomes.push_back(evaluate_tree(node, context));
  } catch (const UserError&) {  // NOLINT(bugprone-empty-catch): a branch that fails has no value.
  }
}

/// Whether the operand at `index` of a node that branches can become its value, and be true.
bool is_branch(const Node& node, std::size_t index) {
  const bool is_last = index + 1 == node.operands.size();
  return is_last || node.kind == Node::Kind::any ||
         (node.kind == Node::Kind::call && index % 2 == 1);
}

void add_outcomes(const Node& node, const Context& context, Array& outcomes) {
  add_value(node, context, outcomes);
  if (is_known_tree(node, context) || as_reference(node)) {
    return;
  }
  const bool is_case = node.function != nullptr && node.function->name == "case";
  const bool branches = is_case || node.kind == Node::Kind::all || node.kind == Node::Kind::any;
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    if (branches) {
      if (is_branch(node, i)) {
        add_outcomes(node.operands[i], context, outcomes);
      }
    } else if (node.kind == Node::Kind::call && !is_known_tree(node.operands[i], context)) {
      // One argument varies at a time, so that the outcomes do not multiply.
      Array arguments;
      add_outcomes(node.operands[i], context, arguments);
      Node call = node;
      for (const Value& argument : arguments) {
        call.operands[i] = {Node::Kind::literal, 0, 0, argument};
        add_value(call, context, outcomes);
      }
    }
  }
}

}  // namespace

bool Expression::is_known(const Context& context) const {
  return std::ranges::all_of(m_references, [&](const Reference& reference) {
    return is_known_reference(reference, context);
  });
}

Truth Expression::truth(const Context& context) const {
  return truth_of(*m_root, context);
}

Array Expression::outcomes(const Context& context) const {
  Array found;
  add_outcomes(*m_root, context, found);
  return found;
}

}  // namespace ci_driver::expr
