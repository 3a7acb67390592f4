"""Reverse-mode automatic differentiation: recording, gradients, and functions with a custom gradient."""

import functools
import importlib
from collections.abc import Sequence
from typing import Any

from gluonlike.array.backward import (
    Arrays,
    BackwardPass,
    HeadGradients,
    backward,
    require_array,
    required_link,
    seeded_heads,
)
from gluonlike.array.recorded_graph import recorded_value
from gluonlike.compiler.control_flow.closure import Closure, is_symbolic, known_types
from gluonlike.compiler.control_flow.overriding import OverrideGradient, require_first_order, require_fitting
from gluonlike.core.dispatch import as_list
from gluonlike.core.graph import Node, ancestors
from gluonlike.core.numpy_mode import all_as_numpy, all_as_plain, in_class_of
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.state import override, state
from gluonlike.core.tape import Entry, GradReq, Leaf, OperatorEntry, any_tracked, link_of
from gluonlike.core.tensor import Tensor
from gluonlike.errors import ArgumentError, AutogradError, ShapeError, TraceError
from gluonlike.ops.primitives import filled
from gluonlike.ops.tensor.creation import ZerosLike


class Function:
    """Subclass this with `forward` and `backward` on arrays. Use a new instance for each recorded call.

    In a hybridized block both methods are traced, so neither may read the values of an array.
    """

    saved_tensors: tuple[Any, ...] = ()
    _recorded = False

    def save_for_backward(self, *args: Any) -> None:
        """Keep arrays for `backward`, which finds them in `saved_tensors`."""
        self.saved_tensors = args

    def forward(self, *inputs: Any, **_: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")

    def backward(self, *output_grads: Any, **_: Any) -> Any:
        """One gradient per input of `forward`, from one per output."""
        raise NotImplementedError(f"{type(self).__name__} needs a backward method.")

    def __call__(self, *inputs: Any) -> Any:
        if is_symbolic(inputs):
            return self._trace(inputs)
        if not (state.recording and any_tracked(inputs)):
            with override(recording=False):
                return self.forward(*inputs)
        if self._recorded:
            raise AutogradError(
                f"This {type(self).__name__} has been recorded already. Make a new one per call."
            )
        self._recorded = True
        with override(recording=False):
            results = self.forward(*inputs)
        outputs = [in_class_of(result, result._alias()) for result in as_list(results)]
        _FunctionEntry(self, inputs, outputs)
        return outputs[0] if isinstance(results, Tensor) else type(results)(outputs)

    def _trace(self, inputs: Sequence[Any]) -> Any:
        """`forward` joins the graph. `backward` becomes a graph of its own, closed over what was saved."""
        # A graph of free symbols may be trained later, whatever the mode is now.
        if not state.recording and None not in known_types(inputs):
            return self.forward(*inputs)
        name, start = type(self).__name__, Node(None).serial
        results = self.forward(*inputs)
        # Copies, in case `backward` changes what was saved in place.
        outputs = [result.copy() for result in as_list(results)]
        for node in ancestors(output._value.node for output in outputs):
            if node.serial > start and node.op and node.op.auxiliary:
                raise TraceError(f"A graph cannot run {node.op.name} in {name}.forward. Apply it outside.")

        def rule(*grads: Any) -> list[Any]:
            gradients = _counted(
                name, self.backward(*(in_class_of(outputs[0], grad.copy()) for grad in grads)), len(inputs)
            )
            return [
                ZerosLike()(given) if gradient is None else gradient
                for gradient, given in zip(gradients, inputs, strict=True)
            ]

        closure = Closure(outputs[0])
        closure.add(rule, known_types(outputs))
        make = functools.partial(OverrideGradient, results=len(outputs), title=name)
        outputs = [in_class_of(outputs[0], each) for each in closure.apply(make, [*outputs, *inputs], None)]
        return outputs[0] if isinstance(results, Operand) else type(results)(outputs)


class _FunctionEntry(Entry):
    def __init__(self, function: Function, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        super().__init__(inputs, outputs)
        self._function: Any = function
        self._input_types = [tensor.type for tensor in inputs]
        self._is_numpy = outputs[0]._is_numpy

    def title(self) -> str:
        return type(self._function).__name__

    def pullback(
        self, grads: Sequence[Any], wanted: Sequence[bool], destinations: Sequence[Tensor | None]
    ) -> list[Any]:
        name = self.title()
        require_first_order(name)
        like = next(grad for grad in grads if grad is not None)
        # Copies, because `backward` may work in place and a gradient can have other users.
        given = [
            filled(like, 0, type) if grad is None else grad * 1
            for grad, type in zip(grads, self.output_types, strict=True)
        ]
        results = _counted(
            name,
            all_as_plain(self._function.backward(*(all_as_numpy(given) if self._is_numpy else given))),
            len(wanted),
        )
        for result, expected, needed in zip(results, self._input_types, wanted, strict=True):
            if needed and result is not None:
                require_fitting(name, result, expected)
        return results

    def release(self) -> None:
        super().release()
        self._function = None


def _counted(name: str, gradients: Any, input_count: int) -> list[Any]:
    results = as_list(gradients)
    if len(results) != input_count:
        raise AutogradError(f"{name}.backward returned {len(results)} gradients for {input_count} inputs.")
    return results


__all__ = [
    "Function",
    "backward",
    "detect_anomaly",
    "get_symbol",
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
        array._on_tape._link = None if request == "null" else Leaf(buffer, request)
        array._on_tape._base = None


def get_symbol(x: Tensor) -> Any:
    """The recorded computation of `x` as a symbol, for inputs of the same shapes. Call it before `backward`.

    Arrays with a gradient become the variables `var0`, `var1` and so on, in the order of their first use.
    Other inputs become `null0` and so on, and one that no gradient reads does so once for each use.
    """
    require_array(x, "x")
    value = recorded_value(
        required_link(x, "Call attach_grad() on its inputs, and compute it under record().")
    )
    # Symbols are a layer above, and bind themselves through this module.
    return importlib.import_module("gluonlike.sym").Symbol.from_values([value])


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
    return list(map(in_class_of, as_list(variables), results))
