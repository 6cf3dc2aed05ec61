import numpy as np
import pytest
import references
import ripple as rp
from checking import assert_close
from ripple.runtime.launch import Array


@rp.kernel
def matmul(a: rp.Tensor, b: rp.Tensor) -> rp.Tensor:
    return a @ b


@rp.kernel
def perceptron(x: rp.Tensor, hidden: rp.Tensor, output: rp.Tensor) -> rp.Tensor:
    return rp.relu(x @ hidden) @ output


@rp.kernel
def attention(query: rp.Tensor, key: rp.Tensor, value: rp.Tensor) -> rp.Tensor:
    powers = rp.exp(query @ key.T / key.columns**0.5)
    return powers / rp.sum(powers, axis=1) @ value


def test_matmul(x: Array, weights: tuple[Array, Array]) -> None:
    assert_close(matmul(x, weights[0]), x @ weights[0], terms=16)


def test_perceptron(x: Array, weights: tuple[Array, Array]) -> None:
    assert_close(perceptron(x, *weights), references.perceptron(x, *weights), terms=28)


@pytest.mark.slow
def test_attention(x: Array, rng: np.random.Generator) -> None:
    key, value = rng.normal(size=(2, 4, 16))
    assert_close(attention(x, key, value), references.attention(x, key, value), terms=20)
