"""Writes MLIR, a line at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

ELEMENTS = {"float16": "f16", "float32": "f32"}


@dataclass(frozen=True)
class Type:
    rows: int
    columns: int
    dtype: str

    @property
    def element(self) -> str:
        return ELEMENTS[self.dtype]

    @property
    def size(self) -> int:
        return self.rows * self.columns

    def __str__(self) -> str:
        return f"tensor<{self.rows}x{self.columns}x{self.element}>"


@dataclass(frozen=True)
class Value:
    name: str
    type: Type


class Emitter:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.count = 0

    def new_name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def assign(self, operation: str) -> str:
        name = self.new_name()
        self.lines.append(f"{name} = {operation}")
        return name

    def splat(self, number: float, type: Type) -> Value:
        return Value(self.assign(f"arith.constant dense<{number:.9e}> : {type}"), type)

    def empty(self, type: Type) -> Value:
        return Value(self.assign(f"tensor.empty() : {type}"), type)

    def filled(self, number: float, type: Type) -> Value:
        scalar = Scalars(self, type.element).constant(number)
        empty = self.empty(type).name
        fill = f"linalg.fill ins({scalar} : {type.element}) outs({empty} : {type}) -> {type}"
        return Value(self.assign(fill), type)

    def loops(
        self,
        iterators: dict[str, str],
        operands: Sequence[tuple[Value, str]],
        body: Callable[..., str],
    ) -> Value:
        """A nest of loops. Each operand comes with its subscripts, and the last is the result."""
        *inputs, output = [value for value, _ in operands]
        maps = [f"affine_map<({', '.join(iterators)}) -> ({at})>" for _, at in operands]
        kinds = [f'"{kind}"' for kind in iterators.values()]
        result = self.assign(
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}], "
            f"iterator_types = [{', '.join(kinds)}]}} "
            f"ins({listed(inputs)}) outs({listed([output])}) {{"
        )
        element = output.type.element
        scalars = [self.new_name() for _ in operands]
        self.lines.append(f"^body({', '.join(f'{name}: {element}' for name in scalars)}):")
        yielded = body(Scalars(self, element), *scalars)
        self.lines += [f"linalg.yield {yielded} : {element}", f"}} -> {output.type}"]
        return Value(result, output.type)


@dataclass(frozen=True)
class Scalars:
    """Writes arithmetic on single elements."""

    emitter: Emitter
    element: str

    def constant(self, number: float) -> str:
        return self("arith.constant", f"{number:.9e}")

    def __call__(self, operation: str, *operands: str) -> str:
        return self.emitter.assign(f"{operation} {', '.join(operands)} : {self.element}")


def listed(values: Sequence[Value]) -> str:
    names = ", ".join(value.name for value in values)
    types = ", ".join(str(value.type) for value in values)
    return f"{names} : {types}"
