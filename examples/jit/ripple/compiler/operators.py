"""Each operator knows its result's type, and how to write itself in MLIR."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from .emitter import Emitter, Scalars, Type, Value

PARALLEL = {"i": "parallel", "j": "parallel"}
LOWEST = {"float16": -65504.0, "float32": -3.4e38}


def subscripts(type: Type) -> str:
    """An axis of length 1 is broadcast."""
    return f"{'i' if type.rows > 1 else 0}, {'j' if type.columns > 1 else 0}"


@dataclass(frozen=True)
class Operator(ABC):
    @abstractmethod
    def infer(self, types: list[Type]) -> Type: ...

    @abstractmethod
    def emit(self, out: Emitter, operands: list[Value], type: Type) -> Value: ...


@dataclass(frozen=True)
class Argument(Operator):
    position: int
    type: Type

    def infer(self, types: list[Type]) -> Type:
        return self.type

    def emit(self, out: Emitter, operands: list[Value], type: Type) -> Value:
        return Value(f"%arg{self.position}", type)


@dataclass(frozen=True)
class Constant(Operator):
    number: float
    dtype: str

    def infer(self, types: list[Type]) -> Type:
        return Type(1, 1, self.dtype)

    def emit(self, out: Emitter, operands: list[Value], type: Type) -> Value:
        return out.splat(self.number, type)


class Elementwise(Operator):
    @abstractmethod
    def compute(self, op: Scalars, x: list[str]) -> str: ...

    def infer(self, types: list[Type]) -> Type:
        rows = max(type.rows for type in types)
        columns = max(type.columns for type in types)
        return Type(rows, columns, types[0].dtype)

    def emit(self, out: Emitter, operands: list[Value], type: Type) -> Value:
        inputs = [(value, subscripts(value.type)) for value in operands]
        return out.loops(
            PARALLEL,
            [*inputs, (out.empty(type), "i, j")],
            lambda op, *scalars: self.compute(op, list(scalars[:-1])),
        )


@dataclass(frozen=True)
class Primitive(Elementwise):
    """One that MLIR has too."""

    name: str

    def compute(self, op: Scalars, x: list[str]) -> str:
        return op(self.name, *x)


ADD = Primitive("arith.addf")
SUBTRACT = Primitive("arith.subf")
MULTIPLY = Primitive("arith.mulf")
DIVIDE = Primitive("arith.divf")


class Relu(Elementwise):
    def compute(self, op: Scalars, x: list[str]) -> str:
        return op("arith.maximumf", x[0], op.constant(0))


class Sigmoid(Elementwise):
    def compute(self, op: Scalars, x: list[str]) -> str:
        one = op.constant(1)
        decay = op("math.exp", op("arith.negf", x[0]))
        return op("arith.divf", one, op("arith.addf", one, decay))


class Transpose(Operator):
    def infer(self, types: list[Type]) -> Type:
        return Type(types[0].columns, types[0].rows, types[0].dtype)

    def emit(self, out: Emitter, operands: list[Value], type: Type) -> Value:
        moved = [(operands[0], "j, i"), (out.empty(type), "i, j")]
        return out.loops(PARALLEL, moved, lambda op, x, _: x)


@dataclass(frozen=True)
class Reduction(Operator):
    """The axis stays, with length 1."""

    axis: int
    combiner: str
    start: float

    def infer(self, types: list[Type]) -> Type:
        return replace(types[0], rows=1) if self.axis == 0 else replace(types[0], columns=1)

    def emit(self, out: Emitter, operands: list[Value], type: Type) -> Value:
        return out.loops(
            PARALLEL | {"ij"[self.axis]: "reduction"},
            [(operands[0], "i, j"), (out.filled(self.start, type), subscripts(type))],
            lambda op, x, so_far: op(self.combiner, x, so_far),
        )


class Matmul(Operator):
    def infer(self, types: list[Type]) -> Type:
        left, right = types
        if left.columns != right.rows:
            raise TypeError(f"cannot multiply {left} by {right}")
        return Type(left.rows, right.columns, left.dtype)

    def emit(self, out: Emitter, operands: list[Value], type: Type) -> Value:
        left, right = operands
        return out.loops(
            PARALLEL | {"k": "reduction"},
            [(left, "i, k"), (right, "k, j"), (out.filled(0, type), "i, j")],
            lambda op, a, b, so_far: op("arith.addf", op("arith.mulf", a, b), so_far),
        )
