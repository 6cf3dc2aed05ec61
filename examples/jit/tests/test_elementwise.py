import numpy as np
import references
import ripple as rp
from checking import assert_close
from ripple.runtime.launch import Array

exp = rp.kernel(rp.exp)
tanh = rp.kernel(rp.tanh)
relu = rp.kernel(rp.relu)
sigmoid = rp.kernel(rp.sigmoid)


@rp.kernel
def scale_and_shift(x: rp.Tensor, shift: rp.Tensor) -> rp.Tensor:
    return x * 1.5 + shift


def test_exp(x: Array) -> None:
    assert_close(exp(x), np.exp(x))


def test_tanh(x: Array) -> None:
    assert_close(tanh(x), np.tanh(x))


def test_relu(x: Array) -> None:
    assert_close(relu(x), references.relu(x))


def test_sigmoid(x: Array) -> None:
    assert_close(sigmoid(x), references.sigmoid(x))


def test_a_row_is_broadcast(x: Array, row: Array) -> None:
    assert_close(scale_and_shift(x, row), 1.5 * x + row)


def test_half_precision(x: Array) -> None:
    half = x.astype(np.float16)
    assert_close(scale_and_shift(half, half), 2.5 * x)


def test_known_values(table: dict[str, Array]) -> None:
    assert_close(exp(table["x"]), table["exp"])
    assert_close(tanh(table["x"]), table["tanh"])
