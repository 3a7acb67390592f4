"""Random sparse arrays for tests, drawn from NumPy's global generator."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.core.context import Context
from gluonlike.core.types import Array, Shape
from gluonlike.errors import ArgumentError
from gluonlike.formats.sparse import frame_of

Modifier = Callable[[Any], Any] | None


def rand_sparse_ndarray(
    shape: Shape,
    stype: str,
    density: float | None = None,
    dtype: Any = None,
    distribution: str | None = None,
    data_init: float | None = None,
    rsp_indices: Sequence[int] | None = None,
    modifier_func: Modifier = None,
    shuffle_csr_indices: bool = False,
    ctx: Context | None = None,
) -> tuple[Any, tuple[Any, ...]]:
    """An array that stores about `density` of its rows or elements, and its parts.

    The parts are `(data, indices)` in NumPy for "row_sparse", and `(indptr, indices, data)` for "csr".
    Values are uniform from 0 to 1, or `data_init`, and then pass through `modifier_func`. With the
    `distribution` "powerlaw", each row of a csr matrix is about twice as full as the one before, as far as
    there is room. `shuffle_csr_indices` hands the constructor each row's columns out of order.
    """
    density = np.random.rand() if density is None else density
    if stype not in ("row_sparse", "csr") or not 0 <= density <= 1:
        raise ArgumentError(f"Expected a sparse stype and a density in [0, 1], but got {stype!r}, {density}.")
    if distribution not in (None, "uniform") and (distribution, stype) != ("powerlaw", "csr"):
        raise ArgumentError(f"There is no distribution {distribution!r} for {stype} arrays.")
    count, *rest = frame_of(stype, tuple(shape))
    if stype == "row_sparse" and rsp_indices is not None:
        positions = np.sort(np.asarray(rsp_indices, np.int64))
    elif distribution == "powerlaw":
        positions = _doubling_rows(shape, round(density * count))
    else:
        positions = np.sort(
            np.random.default_rng(np.random.randint(2**31)).choice(
                count, np.random.binomial(count, density), replace=False
            )
        )
    values = np.random.rand(len(positions), *rest)
    if data_init is not None:
        values.fill(data_init)
    if modifier_func is not None:
        values = np.vectorize(modifier_func, [float])(values)
    values = values.astype(dtype or np.float32)
    if stype == "row_sparse":
        return nd.sparse.row_sparse_array((values, positions), shape, ctx), (values, positions)
    order = np.random.permutation(len(values)) if shuffle_csr_indices else slice(None)
    matrix = nd.sparse.csr_matrix((values[order], np.divmod(positions[order], shape[1])), shape, ctx)
    return matrix, (matrix.indptr, matrix.indices, matrix.data)


def create_sparse_array(
    shape: Shape,
    stype: str,
    data_init: float | None = None,
    rsp_indices: Sequence[int] | None = None,
    dtype: Any = None,
    modifier_func: Modifier = None,
    density: float = 0.5,
    shuffle_csr_indices: bool = False,
) -> Any:
    """The array of `rand_sparse_ndarray`."""
    options = data_init, rsp_indices, modifier_func, shuffle_csr_indices
    return rand_sparse_ndarray(shape, stype, density, dtype, None, *options)[0]


def create_sparse_array_zd(
    shape: Shape,
    stype: str,
    density: float,
    data_init: float | None = None,
    rsp_indices: Sequence[int] | None = None,
    dtype: Any = None,
    modifier_func: Modifier = None,
    shuffle_csr_indices: bool = False,
) -> Any:
    """`create_sparse_array`, with the density first. At 0 the array stores nothing."""
    options = data_init, rsp_indices, dtype, modifier_func
    return create_sparse_array(shape, stype, *options, density, shuffle_csr_indices)


def shuffle_csr_column_indices(csr: Any) -> None:
    """Shuffle the columns within each row of a SciPy csr matrix, in place."""
    for start, end in zip(csr.indptr[:-1], csr.indptr[1:], strict=True):
        np.random.shuffle(csr.indices[start:end])
    csr.has_sorted_indices = False


def _doubling_rows(shape: Shape, total: int) -> Array:
    height, width = shape
    counts = np.zeros(height, np.int64)
    for row in range(height):
        left, rows_after = total - counts.sum(), height - row - 1
        wanted = min(2 ** min(row, 62), max(left - rows_after, 1), left)
        counts[row] = min(max(wanted, left - rows_after * width), width)
    return np.flatnonzero(np.arange(width) < counts[:, None])
