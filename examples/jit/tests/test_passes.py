import ripple as rp
from checking import assert_close
from ripple.runtime.launch import Array


@rp.kernel
def roundabout(x: rp.Tensor) -> rp.Tensor:
    """Each pass finds something here."""
    return ((x.T.T + 0) * 3 / 4 - 0) / 1 + x * x * 2


def test_the_passes_keep_the_result(x: Array) -> None:
    assert_close(roundabout(x), 0.75 * x + 2 * x**2)
