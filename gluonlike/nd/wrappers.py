"""Functions that need an array's values, or those of `out`, besides their operator."""

from typing import Any

import numpy as np

from gluonlike.array.functions import operator_function
from gluonlike.array.mutation import deliver
from gluonlike.array.ndarray import NDArray
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.nd.creation import array
from gluonlike.symbolic import functions


def histogram(a: Any, bins: Any = 10, range: tuple[float, float] | None = None) -> Any:
    """The count of each bin, and the edges: the array `bins`, or of that many equal parts of `range`.

    Counts are int64. Without edges or a range, the bins span the values, and both results are float32.
    """
    if range is not None or not isinstance(a, NDArray) or not isinstance(bins, int | np.integer):
        return functions.histogram(a, bins, range)
    try:
        counts, edges = np.histogram(a.asnumpy(), bins)
    except ValueError as error:
        raise ArgumentError(f"histogram cannot make {bins} bins that span the values: {error}.") from None
    return array(counts, a.context), array(edges, a.context)


def all_finite(data: Any = None, init_output: bool = True, out: Any = None, name: str | None = None) -> Any:
    """A float32 array of one element: 0 if `data` holds NaN or infinity, and else 1.

    With `init_output=False`, `out` is left as it is unless it gets the 0, so that calls add up.
    """
    check = operator_function("all_finite")
    if init_output or out is None:
        return check(data, init_output, out=out, name=name)
    return deliver(out * check(data, name=name), out)


def onehot_encode(indices: Any, out: Any) -> Any:
    """`one_hot`, into the matrix `out`, which has one row per index."""
    if out.ndim != 2:
        raise ShapeError(f"onehot_encode expects out to be a matrix, but got shape {out.shape}.")
    return operator_function("one_hot")(indices, depth=out.shape[1], dtype=out.dtype, out=out)
