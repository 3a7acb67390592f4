"""Selecting by a mask."""

from typing import Any

import numpy as np

from gluonlike.core.types import INT64
from gluonlike.errors import ShapeError
from gluonlike.frontend.functions import operator_function
from gluonlike.frontend.nd.creation import array
from gluonlike.ops.checks import normalize_axis


def boolean_mask(data: Any, index: Any, axis: int = 0) -> Any:
    """The entries of an axis at which the vector `index` is nonzero.

    The result's shape depends on values, so this works only on arrays, and waits for a GPU.
    """
    size = data.shape[normalize_axis(axis, data.ndim)]
    if index.shape != (size,):
        raise ShapeError(f"boolean_mask expects an index of shape ({size},), but got {index.shape}.")
    kept = array(np.flatnonzero(index.asnumpy()), data.context, INT64)
    return operator_function("take")(data, kept, axis=axis)
