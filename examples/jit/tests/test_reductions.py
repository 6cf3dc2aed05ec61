import references
import ripple as rp
from checking import assert_close
from ripple.runtime.launch import Array


@rp.kernel
def row_sums(x: rp.Tensor) -> rp.Tensor:
    return rp.sum(x, axis=1)


@rp.kernel
def column_maxima(x: rp.Tensor) -> rp.Tensor:
    return rp.max(x, axis=0)


@rp.kernel
def softmax(x: rp.Tensor) -> rp.Tensor:
    powers = rp.exp(x - rp.max(x, axis=1))
    return powers / rp.sum(powers, axis=1)


@rp.kernel
def layer_norm(x: rp.Tensor, gain: rp.Tensor) -> rp.Tensor:
    centred = x - rp.sum(x, axis=1) / x.columns
    variance = rp.sum(centred * centred, axis=1) / x.columns
    return centred / rp.sqrt(variance + 1e-3) * gain


def test_row_sums(x: Array) -> None:
    assert_close(row_sums(x), x.sum(axis=1, keepdims=True), terms=16)


def test_column_maxima(x: Array) -> None:
    assert_close(column_maxima(x), x.max(axis=0, keepdims=True))


def test_softmax(x: Array) -> None:
    assert_close(softmax(x), references.softmax(x))


def test_layer_norm(x: Array, row: Array) -> None:
    assert_close(layer_norm(x, row), references.layer_norm(x, row), terms=16)
