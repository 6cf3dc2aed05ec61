from pathlib import Path

import numpy as np
import pytest
from ripple.runtime.launch import Array

SHAPE = (8, 16)


@pytest.fixture
def rng() -> np.random.Generator:
    return np.random.default_rng(7)


@pytest.fixture(params=["small", "large", "negative"])
def x(request: pytest.FixtureRequest, rng: np.random.Generator) -> Array:
    """Three matrices of one shape, which therefore share a compiled kernel."""
    low, high = {"small": (-0.5, 0.5), "large": (-8, 8), "negative": (-4, -1)}[request.param]
    return rng.uniform(low, high, SHAPE).astype(np.float32)


@pytest.fixture
def row(rng: np.random.Generator) -> Array:
    return rng.normal(size=SHAPE[1]).astype(np.float32)


@pytest.fixture(scope="session")
def weights() -> tuple[Array, Array]:
    """Two layers of a network."""
    rng = np.random.default_rng(11)
    hidden = rng.normal(size=(SHAPE[1], 12)) / 4
    output = rng.normal(size=(12, 4)) / 4
    return hidden.astype(np.float32), output.astype(np.float32)


@pytest.fixture(scope="session")
def table() -> dict[str, Array]:
    """The columns of a table of known values, each repeated to fill a matrix."""
    columns = np.genfromtxt(Path(__file__).parent / "data/table.csv", delimiter=",", names=True)
    return {name: np.resize(columns[name], SHAPE) for name in ("x", "exp", "tanh")}
