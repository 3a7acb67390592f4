"""Updates with sparse arrays, lazy ones included, expressed as dense updates."""

import contextlib
from collections.abc import Iterator
from typing import Any

from gluonlike.array.sparse import RowSparseNDArray, dense, dense_copies, only_rows, rows_of, stored_values
from gluonlike.core.tree import map_arrays
from gluonlike.nd import NDArray
from gluonlike.training.optimizer.base import Task


@contextlib.contextmanager
def dense_task(task: Task, is_lazy: bool) -> Iterator[Task]:
    """A scope with `task` on dense arrays, whose changes are written back.

    With `is_lazy` and a row-sparse gradient, they are only the rows that the gradient stores.
    """
    index, weight, grad, state = task
    tables: list[NDArray] = []
    map_arrays(tables.append, (weight, state))
    scope: Any
    if is_lazy and isinstance(grad, RowSparseNDArray):
        scope, grad = only_rows(tables, rows_of(grad)), stored_values(grad)
    else:
        scope, grad = dense_copies(tables), dense(grad)
    with scope as arrays:
        weight, state = map_arrays(lambda _: arrays.pop(0), (weight, state))
        yield index, weight, grad, state
