"""Rewrites of the graph. Each gives a simpler node, or the same one."""

from collections.abc import Callable
from dataclasses import replace

from .graph import Node
from .operators import ADD, DIVIDE, MULTIPLY, SUBTRACT, Constant, Operator, Transpose

NEUTRAL: dict[Operator, float] = {ADD: 0, SUBTRACT: 0, MULTIPLY: 1, DIVIDE: 1}


def constant_of(node: Node) -> float | None:
    """The right operand, if that is a number."""
    last = node.operands[-1].operator if node.operands else None
    return last.number if isinstance(last, Constant) else None


def with_constant(operator: Operator, x: Node, number: float) -> Node:
    return Node(operator, (x, Node(Constant(number, x.type.dtype))))


def divide_by_multiplying(node: Node) -> Node:
    divisor = constant_of(node)
    if node.operator == DIVIDE and divisor:
        return with_constant(MULTIPLY, node.operands[0], 1 / divisor)
    return node


def merge_factors(node: Node) -> Node:
    if node.operator == MULTIPLY and node.operands[0].operator == MULTIPLY:
        inner = node.operands[0]
        first, second = constant_of(inner), constant_of(node)
        if first is not None and second is not None:
            return with_constant(MULTIPLY, inner.operands[0], first * second)
    return node


def drop_neutral_operands(node: Node) -> Node:
    if node.operator in NEUTRAL and constant_of(node) == NEUTRAL[node.operator]:
        return node.operands[0]
    return node


def cancel_transposes(node: Node) -> Node:
    if node.operator == Transpose() and node.operands[0].operator == Transpose():
        return node.operands[0].operands[0]
    return node


def rewrite(node: Node, rule: Callable[[Node], Node]) -> Node:
    operands = tuple(rewrite(operand, rule) for operand in node.operands)
    return rule(replace(node, operands=operands))


def optimize(result: Node) -> Node:
    for rule in (divide_by_multiplying, merge_factors, drop_neutral_operands, cancel_transposes):
        result = rewrite(result, rule)
    return result
