"""Numbers and lists beside arrays lose no digits, and NumPy's own functions take our arrays."""

import math

import numpy
import pytest

from gluonlike import autograd, nd, np
from gluonlike.errors import AutogradError

ARRAYS = {
    "d": numpy.array([0.1, 1 / 3, -0.7]),
    "big": numpy.array([2**60 + 1, 2**53 + 1, -(2**55) - 3]),
    "bytes": numpy.array([200, 100, 3], "uint8"),
}


@pytest.mark.parametrize(
    "expression",
    [
        "d + [0.1, 0.2, 0.3]",
        "np.where(d > 0, d, [0.1, 0.2, 0.3])",
        "np.concatenate([d, [0.1]])",
        "np.isin(d, [0.1])",
        "np.histogram(d, [-0.1, 0.1, 0.9])[1]",
        "np.max([d, d], 0)",
        "np.max([d[0], 0.01])",
        "d * np.sqrt(2)",
        "d * np.round(1 / 3, 12)",
        "d * np.maximum(0.1, 0)",
        "big.clip(0, 2**60)",
        "big > 2**53",
        "np.arange(2**60, 2**60 + 5, 2, dtype='int64')",
        "bytes.clip(None, 300)",
        "bytes.clip(-5, 150)",
    ],
)
def test_results_are_exactly_numpys(expression):
    ours = eval(expression, {"np": np} | {name: np.array(each) for name, each in ARRAYS.items()})
    numpy.testing.assert_array_equal(ours.asnumpy(), eval(expression, {"np": numpy} | ARRAYS), strict=True)


def test_an_average_of_float16_does_not_overflow():
    assert repr(np.average(np.full(70_000, 2, "float16"))) == "array(2., dtype=float16)"


def test_functions_of_numbers_give_numbers_that_suit_any_array():
    assert (np.sqrt(2), np.mod(5, 2), np.clip(3, 0, 1)) == (math.sqrt(2), 1, 1)
    assert isinstance(np.sign(-2), numpy.integer)
    assert (np.ones(1, "float16") / np.sqrt(4)).dtype == "float16"


def test_conversions_that_would_lose_values_are_refused():
    with pytest.raises(OverflowError, match="-1 is out of range for uint8"):
        np.full_like(np.ones(1, "uint8"), -1)
    with pytest.raises(TypeError, match="float32 to int32"):
        np.ones(1).astype("int32", casting="same_kind")
    assert np.ones(1).astype("float64", "K", "safe").dtype == "float64"


def test_numpy_computes_what_our_arrays_cannot_hold():
    x = np.arange(2)
    assert numpy.broadcast_arrays(x, None)[1].tolist() == [None, None]  # As Matplotlib's `bar` does.
    assert numpy.where(x > 0, "yes", "no").tolist() == ["no", "yes"]
    assert numpy.multiply(x, 1j).tolist() == [0, 1j]
    assert numpy.add(numpy.ma.masked_array([1, 2], [0, 1]), x).tolist() == [1, None]
    x.attach_grad()
    with autograd.record(), pytest.raises(AutogradError, match="no gradient"):
        numpy.pad(x, 1, "linear_ramp")


def test_nd_makes_its_own_arrays_from_ours():
    assert type(nd.array(np.eye(2))) is nd.NDArray
    assert nd.sparse.csr_matrix(np.eye(2)).indices.tolist() == [0, 1]
