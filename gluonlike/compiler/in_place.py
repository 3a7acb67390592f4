"""Updating many arrays in place with one call, as an optimizer does."""

from collections.abc import Sequence

import numpy as np

from gluonlike.core.reference import run_reference
from gluonlike.core.tensor import Tensor
from gluonlike.ops.updates import Update


def update_in_place(
    op: Update, groups: Sequence[Sequence[Tensor]], numbers: Sequence[Sequence[float]]
) -> None:
    """Apply `op` to each group of arrays followed by that group's numbers, unseen by the tape."""
    for group, row in zip(groups, numbers, strict=True):
        arrays = [*(tensor._array for tensor in group), *np.array(row, group[0].type.dtype)]
        results = run_reference(op, np, arrays, [group[0].type] * len(op.output_names()))
        for name, result in zip(op.output_names(), results, strict=True):
            group[op.inputs.index(name)]._write(result)
