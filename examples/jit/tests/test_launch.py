import numpy as np
import pytest
import ripple as rp
from checking import assert_close
from ripple.runtime.launch import Array


@rp.kernel
def difference(a: rp.Tensor, b: rp.Tensor) -> rp.Tensor:
    return a - b


@pytest.fixture
def pair(rng: np.random.Generator) -> Array:
    return rng.normal(size=(2, 4, 4)).astype(np.float32)


class TestArguments:
    def test_a_view_with_strides(self, pair: Array) -> None:
        a, b = pair
        assert_close(difference(a.T, b[::-1]), a.T - b[::-1])

    def test_doubles(self, pair: Array) -> None:
        a, b = pair.astype(np.float64)
        result = difference(a, b)
        assert result.dtype == np.float32
        assert_close(result, a - b)

    def test_they_are_not_changed(self, pair: Array) -> None:
        before = pair.copy()
        difference(*pair)
        assert_close(pair, before)


class TestResults:
    def test_one_outlives_the_next_launch(self, pair: Array) -> None:
        a, b = pair
        first = difference(a, b)
        assert_close(difference(b, a), b - a)
        assert_close(first, a - b)

    def test_one_feeds_a_launch_of_other_shapes(self, pair: Array) -> None:
        a, b = pair
        first = difference(a, b)
        assert_close(first, a - b)
        assert_close(difference(first, b[:, :1]), a - b - b[:, :1])
