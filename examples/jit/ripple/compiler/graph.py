"""A kernel is the node of its result, from which the others hang."""

from dataclasses import dataclass

from .emitter import Emitter, Type, Value
from .operators import Operator


@dataclass(frozen=True)
class Node:
    """Nodes are equal if they compute the same, so a repeated expression is emitted once."""

    operator: Operator
    operands: tuple["Node", ...] = ()

    @property
    def type(self) -> Type:
        return self.operator.infer([operand.type for operand in self.operands])


def emit(entry: str, types: tuple[Type, ...], result: Node) -> str:
    out = Emitter()
    values: dict[Node, Value] = {}

    def visit(node: Node) -> Value:
        if node not in values:
            operands = [visit(operand) for operand in node.operands]
            values[node] = node.operator.emit(out, operands, node.type)
        return values[node]

    returned = visit(result)
    parameters = ", ".join(f"%arg{position}: {type}" for position, type in enumerate(types))
    header = f"func.func @{entry}({parameters}) -> {returned.type} {{"
    return "\n".join([header, *out.lines, f"return {returned.name} : {returned.type}", "}"])
