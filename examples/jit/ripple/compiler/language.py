"""What a kernel's author writes with. It computes nothing, and only records a graph."""

from collections.abc import Callable
from dataclasses import dataclass

from . import operators
from .emitter import Type
from .graph import Node


@dataclass(frozen=True)
class Tensor:
    node: Node

    @property
    def columns(self) -> int:
        return self.node.type.columns

    @property
    def T(self) -> "Tensor":
        return self.apply(operators.Transpose())

    def apply(self, operator: operators.Operator, *others: "Tensor | float") -> "Tensor":
        return Tensor(Node(operator, (self.node, *map(self.lift, others))))

    def lift(self, other: "Tensor | float") -> Node:
        if isinstance(other, Tensor):
            return other.node
        return Node(operators.Constant(other, self.node.type.dtype))

    def __add__(self, other: "Tensor | float") -> "Tensor":
        return self.apply(operators.ADD, other)

    def __sub__(self, other: "Tensor | float") -> "Tensor":
        return self.apply(operators.SUBTRACT, other)

    def __mul__(self, other: "Tensor | float") -> "Tensor":
        return self.apply(operators.MULTIPLY, other)

    def __truediv__(self, other: "Tensor | float") -> "Tensor":
        return self.apply(operators.DIVIDE, other)

    def __matmul__(self, other: "Tensor") -> "Tensor":
        return self.apply(operators.Matmul(), other)


def exp(x: Tensor) -> Tensor:
    return x.apply(operators.Primitive("math.exp"))


def sqrt(x: Tensor) -> Tensor:
    return x.apply(operators.Primitive("math.sqrt"))


def tanh(x: Tensor) -> Tensor:
    return x.apply(operators.Primitive("math.tanh"))


def relu(x: Tensor) -> Tensor:
    return x.apply(operators.Relu())


def sigmoid(x: Tensor) -> Tensor:
    return x.apply(operators.Sigmoid())


def sum(x: Tensor, axis: int) -> Tensor:
    return x.apply(operators.Reduction(axis, "arith.addf", 0))


def max(x: Tensor, axis: int) -> Tensor:
    lowest = operators.LOWEST[x.node.type.dtype]
    return x.apply(operators.Reduction(axis, "arith.maximumf", lowest))


def trace(function: Callable[..., Tensor], types: tuple[Type, ...]) -> Node:
    arguments = [operators.Argument(position, type) for position, type in enumerate(types)]
    return function(*(Tensor(Node(argument)) for argument in arguments)).node
