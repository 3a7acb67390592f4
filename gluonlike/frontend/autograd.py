"""Automatic differentiation: record a computation, then ask for its gradients."""

from collections.abc import Sequence
from typing import Any

from gluonlike.core.devices import activated
from gluonlike.core.dispatch import as_list
from gluonlike.core.errors import ArgumentError, AutogradError, DTypeError, ShapeError, TraceError
from gluonlike.core.operand import operator_named
from gluonlike.core.state import override, state
from gluonlike.core.tape import GradReq, Leaf, Link, OperatorEntry, link_of
from gluonlike.core.tensor import Tensor
from gluonlike.frontend.backward import BackwardPass
from gluonlike.frontend.custom_gradient import Function
from gluonlike.frontend.sparse import dense
from gluonlike.frontend.transfers import beside
from gluonlike.ops.primitives import filled, view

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

Arrays = Tensor | Sequence[Tensor]
HeadGradients = Tensor | Sequence[Tensor | None] | None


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
        _require_array(array, "a variable")
        _require_array(buffer, "a gradient")
        if buffer.type != array.type:
            raise ShapeError(f"A variable of type {array.type} cannot have a gradient of type {buffer.type}.")
        array._link = None if request == "null" else Leaf(buffer, request)
        array._base = None


def backward(
    heads: Arrays, head_grads: HeadGradients = None, retain_graph: bool = False, train_mode: bool = True
) -> None:
    """Compute the gradient of the sum of `heads` into the `grad` of every variable they depend on.

    `head_grads` weighs the heads' elements. The recording is freed unless `retain_graph` is set.
    """
    with override(recording=False, training=train_mode):
        links, grads = _start(heads, head_grads)
        walk = BackwardPass(links)
        walk.run(grads, retain_graph)
        totals = {leaf: walk.take(leaf) for leaf in walk.leaves}
        buffers = {leaf.grad._storage for leaf in totals}
        for leaf, total in totals.items():
            if total is not None and total is not leaf.grad and total._storage in buffers:
                totals[leaf] = total * 1  # It lies in a `grad` that is about to be written.
        for leaf, total in totals.items():
            _deliver(leaf, total)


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
        links, grads = _start(heads, head_grads)
        targets = [
            _link(variable, "Call attach_grad() on the variables before recording.")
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


def _require_array(value: object, role: str) -> None:
    if not isinstance(value, Tensor):
        kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
        raise ArgumentError(f"Expected an NDArray as {role}, but got {kind}. Convert it with nd.array().")


def _link(array: Tensor, remedy: str) -> Link:
    if not isinstance(array, Tensor):
        kind = type(array).__name__
        if state.trace is not None:
            raise TraceError("Gradients cannot be taken inside a hybridized block. Take them outside it.")
        raise ArgumentError(f"Gradients are taken of arrays, but got {kind}.")
    if (link := link_of(array)) is not None:
        return link
    if array._link is not None:
        raise AutogradError(
            "This recording was freed by an earlier backward pass. Pass it retain_graph=True."
        )
    raise AutogradError(f"An array of shape {array.shape} is not part of any recording. {remedy}")


def _start(heads: Arrays, head_grads: HeadGradients) -> tuple[list[Link], list[Tensor]]:
    arrays = as_list(heads)
    remedy = "Compute it inside `with autograd.record():`, from parameters or arrays with attach_grad()."
    links = [_link(head, remedy) for head in arrays]
    weights = [None] * len(arrays) if head_grads is None else as_list(head_grads)
    if len(weights) != len(arrays):
        raise ArgumentError(f"Got {len(arrays)} heads but {len(weights)} head gradients.")
    return links, [_head_gradient(head, weight) for head, weight in zip(arrays, weights, strict=True)]


def _head_gradient(head: Tensor, weight: Tensor | None) -> Any:
    if weight is None:
        return filled(head, 1)
    _require_array(weight, "a head gradient")
    if weight.size != head.size:
        raise ShapeError(f"A head of shape {head.shape} cannot take a gradient of shape {weight.shape}.")
    if weight.dtype is not head.dtype:
        raise DTypeError(f"A head of {head.type.dtype} cannot take a gradient of {weight.type.dtype}.")
    weight = dense(weight)
    weight._storage.saved = True  # It may be some variable's `grad`, which must then not be written early.
    return view(beside(weight, head._ctx), head.shape)


def _deliver(leaf: Leaf, grad: Tensor | None) -> None:
    leaf.fresh = True
    if grad is not None and leaf.grad._is_sparse:
        _deliver_sparse(leaf.grad, leaf.grad_req, grad)
        return
    grad = beside(grad, leaf.grad._ctx)
    if leaf.grad_req == "write" and grad is not leaf.grad:
        leaf.grad._write(0 if grad is None else grad._array)
    elif leaf.grad_req == "add" and grad is not None:
        with activated(leaf.grad._ctx):
            leaf.grad._array += grad._array
        leaf.grad._storage.mark_written()


def _deliver_sparse(buffer: Any, grad_req: GradReq, grad: Any) -> None:
    grad = grad.as_in_context(buffer.context)
    if grad_req != "null":
        buffer._replace(grad if grad_req == "write" else buffer + grad)
