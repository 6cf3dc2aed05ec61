"""Ripple: a small language for kernels on matrices, compiled with IREE at their first call."""

from .compiler.language import Tensor, exp, max, relu, sigmoid, sqrt, sum, tanh
from .runtime.kernel import Kernel as kernel

__all__ = ["Tensor", "exp", "kernel", "max", "relu", "sigmoid", "sqrt", "sum", "tanh"]
