"""Turns a Python function into MLIR and flags. It needs neither IREE nor a device."""

from collections.abc import Callable
from dataclasses import dataclass

from .emitter import Type
from .graph import emit
from .language import Tensor, trace
from .passes import optimize
from .targets import Target


@dataclass(frozen=True)
class Program:
    """All that the runtime learns from the compiler."""

    mlir: str
    entry: str
    flags: tuple[str, ...]
    driver: str
    result: Type


def compile_kernel(
    function: Callable[..., Tensor], types: tuple[Type, ...], target: Target
) -> Program:
    result = optimize(trace(function, types))
    entry = function.__name__
    return Program(emit(entry, types, result), entry, target.flags, target.driver, result.type)
