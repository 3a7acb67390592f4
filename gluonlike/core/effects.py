"""The impure things that a composite operator may do.

Eagerly they happen at once. In a trace they become inputs and outputs of the graph, which stays pure.
"""

from typing import Any

import numpy as np

from gluonlike.core import rng
from gluonlike.core.context import current_context
from gluonlike.core.devices import to_device
from gluonlike.core.state import state
from gluonlike.core.trace import SEED


def is_training() -> bool:
    return state.training


def is_recording() -> bool:
    return state.recording


def draw_seed(like: Any = None, count: int = 1) -> Any:
    """`count` fresh random keys as an int64 array, beside `like` if the operator has an input."""
    if state.trace is not None:
        return state.trace.seed(count)
    kind, ctx = (state.array_class, current_context()) if like is None else (like._plain_class, like._ctx)
    keys = np.array([rng.next_key() for _ in range(count)], SEED.dtype)
    return kind(keys if ctx.is_host else to_device(keys, ctx), ctx, SEED.with_shape(count))


def latest(operand: Any) -> Any:
    """`operand` as the calls of `assign` so far have left it."""
    trace = state.trace
    while trace is not None and trace.updates and operand._value in trace.updates:
        operand = trace.symbol_class(trace.updates[operand._value])
    return operand


def assign(target: Any, value: Any) -> None:
    """Replace the contents of an auxiliary input. No gradient flows through this."""
    if state.trace is not None:
        state.trace.assign(target, value)
    else:
        target._write(value._array)
