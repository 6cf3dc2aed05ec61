"""A function that is compiled once for each set of argument types."""

import os
from collections.abc import Callable

import numpy as np

from ..compiler import Program, compile_kernel
from ..compiler.emitter import Type
from ..compiler.language import Tensor
from ..compiler.targets import find_target
from .launch import Array, launch
from .notes import is_dry_run, note_launch


def as_matrix(array: Array) -> Array:
    """A vector becomes one row, and doubles become floats."""
    dtype = np.float32 if array.dtype == np.float64 else array.dtype
    return np.ascontiguousarray(np.atleast_2d(array), dtype=dtype)


def type_of(matrix: Array) -> Type:
    rows, columns = matrix.shape
    return Type(rows, columns, matrix.dtype.name)


class Kernel:
    def __init__(self, function: Callable[..., Tensor]) -> None:
        self.function = function
        self.programs: dict[tuple[Type, ...], Program] = {}

    def specialize(self, types: tuple[Type, ...]) -> Program:
        if types not in self.programs:
            target = find_target(os.environ.get("RIPPLE_TARGET", "host"))
            self.programs[types] = compile_kernel(self.function, types, target)
        return self.programs[types]

    def __call__(self, *arrays: Array) -> Array:
        matrices = [as_matrix(array) for array in arrays]
        types = tuple(type_of(matrix) for matrix in matrices)
        program = self.specialize(types)
        note_launch(program, types)
        if is_dry_run():
            result = program.result
            return np.zeros((result.rows, result.columns), result.dtype)
        return launch(program, matrices)
