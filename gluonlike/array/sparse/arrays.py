"""The sparse array classes: row-sparse and compressed sparse row (CSR)."""

import numbers
from typing import Any, Self

from gluonlike.array.functions import operator_function
from gluonlike.array.ndarray import SPARSE_CLASSES, NDArray
from gluonlike.array.sparse.base import BaseSparseNDArray
from gluonlike.core.context import array_namespace
from gluonlike.core.devices import activated
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType
from gluonlike.formats.sparse import row_starts
from gluonlike.ops.tensor.gather import RowGradient, ScatterRows


class RowSparseNDArray(BaseSparseNDArray):
    """An array that stores some rows whole: `dense[indices[i]] = data[i]`."""

    __slots__ = ()

    stype = "row_sparse"

    @property
    def indices(self) -> Any:
        """A copy of the numbers of the stored rows, increasing and in int64."""
        return self._wrap(self._positions, copy=True)

    def retain(self, indices: Any, **options: Any) -> Any:
        """A copy that stores just these rows."""
        return operator_function("_sparse_retain")(self, indices, **options)

    @classmethod
    def _from_gradient(cls, gradient: RowGradient, height: int) -> Self:
        """The rows of `gradient`, with those that repeat added up."""
        rows, values = gradient.rows, gradient.values
        ctx, shape = values._ctx, (height, values.shape[1])
        if not rows.size:
            return cls._zeros(ArrayType(shape, values.type.dtype), ctx)
        xp = array_namespace(ctx)
        with activated(ctx):
            positions = xp.unique(rows._array)
            places = Tensor(xp.searchsorted(positions, rows._array), ctx)
        return cls._of(shape, positions, ScatterRows(len(positions))(NDArray(values._array, ctx), places))

    def _coordinates(self) -> tuple[Array, ...]:
        return (self._positions,)


class CSRNDArray(BaseSparseNDArray):
    """A matrix that stores some elements: row `i` has `data[j]` in column `indices[j]`, for each `j` from
    `indptr[i]` up to `indptr[i + 1]`.

    An integer, slices, or a vector of rows as the key gives a csr copy, which keeps both axes.
    """

    __slots__ = ()

    stype = "csr"

    @property
    def indices(self) -> Any:
        """A copy of the column of each stored value, in int64."""
        return self._wrap(self._coordinates()[1])

    @property
    def indptr(self) -> Any:
        """Where each row's values start, followed by their number, in int64."""
        with activated(self._ctx):
            return self._wrap(row_starts(array_namespace(self._ctx), self._positions, self.shape))

    def asscipy(self) -> Any:
        """A copy as a `scipy.sparse.csr_matrix`."""
        import scipy.sparse

        parts = tuple(part.asnumpy() for part in (self.data, self.indices, self.indptr))
        return scipy.sparse.csr_matrix(parts, self.shape)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, numbers.Integral):
            if not -len(self) <= int(key) < len(self):
                raise IndexError(f"Index {key} is out of bounds for axis 0 with size {len(self)}.")
            key = slice(int(key), int(key) + 1 or None)
        return super().__getitem__(key)

    def _coordinates(self) -> tuple[Array, ...]:
        with activated(self._ctx):
            return self._positions // self.shape[1], self._positions % self.shape[1]

    def _rows(self, rows: Array) -> Self:
        """A matrix of these rows, which are in range. The work is in proportion to the result."""
        xp, width = array_namespace(self._ctx), self.shape[1]
        with activated(self._ctx):
            first, end = (xp.searchsorted(self._positions, each * width) for each in (rows, rows + 1))
            new_ends = (end - first).cumsum()
            counter = xp.arange(int(new_ends[-1]) if len(rows) else 0)
            new_rows = xp.searchsorted(new_ends, counter, "right")
            places = counter + (end - new_ends)[new_rows]
            positions = new_rows * width + self._positions[places] % width
            return self._of((len(rows), width), positions, self._wrap(self._values._array[places]))


SPARSE_CLASSES.update(row_sparse=RowSparseNDArray, csr=CSRNDArray)
