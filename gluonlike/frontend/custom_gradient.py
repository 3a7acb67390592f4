"""Functions whose gradient the user writes."""

import functools
from collections.abc import Sequence
from typing import Any

from gluonlike.core.dispatch import as_list
from gluonlike.core.graph import Node, ancestors
from gluonlike.core.operand import Operand
from gluonlike.core.state import override, state
from gluonlike.core.tape import Entry, any_tracked
from gluonlike.core.tensor import Tensor
from gluonlike.errors import AutogradError, TraceError
from gluonlike.frontend.control_flow.closure import Closure, is_symbolic, known_types
from gluonlike.frontend.control_flow.overriding import OverrideGradient, require_first_order, require_fitting
from gluonlike.ops.creation import ZerosLike
from gluonlike.ops.primitives import filled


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
        outputs = [result._alias() for result in as_list(results)]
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
            gradients = _counted(name, self.backward(*(grad.copy() for grad in grads)), len(inputs))
            return [
                ZerosLike()(given) if gradient is None else gradient
                for gradient, given in zip(gradients, inputs, strict=True)
            ]

        closure = Closure(outputs[0])
        closure.add(rule, known_types(outputs))
        make = functools.partial(OverrideGradient, results=len(outputs), title=name)
        outputs = closure.apply(make, [*outputs, *inputs], None)
        return outputs[0] if isinstance(results, Operand) else type(results)(outputs)


class _FunctionEntry(Entry):
    def __init__(self, function: Function, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        super().__init__(inputs, outputs)
        self._function: Any = function
        self._input_types = [tensor.type for tensor in inputs]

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
        results = _counted(name, self._function.backward(*given), len(wanted))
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
