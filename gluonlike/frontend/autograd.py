"""Automatic differentiation: record a computation, then ask for its gradients."""

from collections.abc import Sequence
from typing import Any

from gluonlike.core.dispatch import as_list
from gluonlike.core.operand import operator_named
from gluonlike.core.state import override, state
from gluonlike.core.tape import GradReq, Leaf, OperatorEntry, link_of
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.frontend.backward import (
    Arrays,
    BackwardPass,
    HeadGradients,
    backward,
    require_array,
    required_link,
    seeded_heads,
)
from gluonlike.frontend.custom_gradient import Function
from gluonlike.ops.primitives import filled

__all__ = [
    "Function",
    "backward",
    "detect_anomaly",
    "grad",
    "is_recording",
    "is_training",
    "mark_variables",
    "pause",
    "predict_mode",
    "record",
    "set_recording",
    "set_training",
    "train_mode",
]


def record(train_mode: bool = True) -> override:
    """A scope in which operators are recorded for `backward`, in training mode by default."""
    return override(recording=True, training=bool(train_mode))


def pause(train_mode: bool = False) -> override:
    """A scope in which nothing is recorded, in prediction mode by default."""
    return override(recording=False, training=bool(train_mode))


def train_mode() -> override:
    """A scope in which layers such as Dropout act as in training. Recording stays as it is."""
    return override(training=True)


def predict_mode() -> override:
    """A scope in which layers act as in prediction. Recording stays as it is."""
    return override(training=False)


def detect_anomaly(active: bool = True) -> override:
    """A scope in which the first operator to make a NaN raises `AnomalyError`, which says where it ran.

    What is recorded here is checked in its backward pass too, wherever that runs. It is slow: every result
    is read, and hybridized blocks run eagerly.
    """
    return override(detects_anomalies=bool(active))


def is_recording() -> bool:
    """Whether this thread's operations are being recorded for `backward`, as under `record()`."""
    return state.recording


def is_training() -> bool:
    """Whether this thread is in training mode, which layers such as Dropout and BatchNorm follow."""
    return state.training


def set_recording(is_recording: bool) -> bool:
    """Switch recording on or off, and return the earlier setting."""
    previous, state.recording = state.recording, bool(is_recording)
    return previous


def set_training(train_mode: bool) -> bool:
    """Switch training mode on or off, and return the earlier setting."""
    previous, state.training = state.training, bool(train_mode)
    return previous


def mark_variables(
    variables: Arrays, gradients: Arrays, grad_reqs: GradReq | Sequence[GradReq] = "write"
) -> None:
    """Have `backward` put each variable's gradient in the matching array of `gradients`."""
    arrays, buffers = as_list(variables), as_list(gradients)
    requests: list[Any] = [grad_reqs] * len(arrays) if isinstance(grad_reqs, str) else list(grad_reqs)
    if not len(arrays) == len(buffers) == len(requests):
        raise ArgumentError(
            f"Got {len(arrays)} variables, {len(buffers)} gradients and {len(requests)} grad_reqs."
        )
    for array, buffer, request in zip(arrays, buffers, requests, strict=True):
        if request not in ("write", "add", "null"):
            raise ArgumentError(f"grad_req must be 'write', 'add' or 'null', but got {request!r}.")
        require_array(array, "a variable")
        require_array(buffer, "a gradient")
        if buffer.type != array.type:
            raise ShapeError(f"A variable of type {array.type} cannot have a gradient of type {buffer.type}.")
        array._link = None if request == "null" else Leaf(buffer, request)
        array._base = None


def grad(
    heads: Arrays,
    variables: Arrays,
    head_grads: HeadGradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[Any]:
    """Return the gradients of `heads` with respect to `variables`, whose own `grad` stays as it is.

    The result is a list even for one variable.
    With `create_graph` the result is recorded, and can be differentiated again. `retain_graph`
    defaults to `create_graph`.
    """
    with override(recording=create_graph, training=train_mode):
        links, grads = seeded_heads(heads, head_grads)
        targets = [
            required_link(variable, "Call attach_grad() on the variables before recording.")
            for variable in as_list(variables)
        ]
        walk = BackwardPass(links, set(targets))
        walk.run(grads, create_graph if retain_graph is None else retain_graph)
        # Multiplying copies: two variables may have been sent the very same array.
        results = [
            filled(variable, 0) if (total := walk.take(target)) is None else total * 1
            for target, variable in zip(targets, as_list(variables), strict=True)
        ]
    if create_graph:
        for variable, result in zip(as_list(variables), results, strict=True):
            if link_of(result) is None:  # A constant gradient has a derivative too: zero.
                OperatorEntry(operator_named("BlockGrad"), [variable], [result])
    return results
