"""Compares a kernel's result with its reference."""

import numpy as np
from ripple.runtime.launch import Array
from ripple.runtime.notes import is_dry_run

TOLERANCES = {"float16": 2e-3, "float32": 1e-5}


def tolerance(dtype: str, terms: int) -> float:
    """Rounding errors grow with the number of terms in a sum."""
    return float(TOLERANCES[dtype] * np.sqrt(terms))


def assert_close(actual: Array, expected: Array, terms: int = 1) -> None:
    # A dry run has no numbers to compare, and must go on to the test's later launches.
    if is_dry_run():
        return
    assert actual.shape == expected.shape
    allowed = tolerance(actual.dtype.name, terms)
    np.testing.assert_allclose(actual, expected, rtol=allowed, atol=allowed, equal_nan=False)
