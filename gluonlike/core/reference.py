"""Running an operator's reference implementation."""

import contextvars
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gluonlike.core.types import Array, ArrayType

if TYPE_CHECKING:
    from gluonlike.core.op import Op

# Overflow gives infinity without a warning, as in kernels. `np.errstate` would cost 1 µs a call.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


def run_reference(op: "Op", xp: Any, arrays: Sequence[Array], types: Sequence[ArrayType]) -> list[Array]:
    """Results that are contiguous, have the inferred types, and share no memory with the inputs."""
    return _QUIET.copy().run(_run, op, xp, arrays, types)


def _run(op: "Op", xp: Any, arrays: Sequence[Array], types: Sequence[ArrayType]) -> list[Array]:
    results = op.forward(xp, *arrays)
    if len(types) == 1 and not isinstance(results, list | tuple):
        return [_conform(xp, results, types[0], arrays)]
    conformed: list[Array] = []
    for result, type in zip(results, types, strict=True):
        conformed.append(_conform(xp, result, type, [*arrays, *conformed]))
    return conformed


def _conform(xp: Any, result: Array, type: ArrayType, others: Sequence[Array]) -> Array:
    shape, dtype = type
    result = xp.asarray(result, dtype, order="C")
    is_view = result.base is not None
    for other in others:
        if result is other or (is_view and xp.may_share_memory(result, other)):
            result = result.copy()
            break
    return result if result.shape == shape else result.reshape(shape)
