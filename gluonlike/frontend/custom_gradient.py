"""Functions whose gradient the user writes."""

from collections.abc import Sequence
from typing import Any

from gluonlike.core.dispatch import as_list
from gluonlike.core.errors import AutogradError
from gluonlike.core.state import override, state
from gluonlike.core.tape import Entry, any_tracked
from gluonlike.core.tensor import Tensor
from gluonlike.ops.primitives import filled


class Function:
    """Subclass this with `forward` and `backward` on arrays. Use a new instance for each recorded call."""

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
        if not (state.recording and any_tracked(inputs)):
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


class _FunctionEntry(Entry):
    def __init__(self, function: Function, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        super().__init__(inputs, outputs)
        self._function: Any = function
        self._input_types = [tensor.type for tensor in inputs]

    def pullback(
        self, grads: Sequence[Any], wanted: Sequence[bool], destinations: Sequence[Tensor | None]
    ) -> list[Any]:
        name = type(self._function).__name__
        if state.recording:
            raise AutogradError(
                f"{name} defines a first derivative only, so create_graph cannot pass through it."
            )
        like = next(grad for grad in grads if grad is not None)
        # Copies, because `backward` may work in place and a gradient can have other users.
        given = [
            filled(like, 0, type) if grad is None else grad * 1
            for grad, type in zip(grads, self.output_types, strict=True)
        ]
        results = as_list(self._function.backward(*given))
        if len(results) != len(wanted):
            raise AutogradError(
                f"{name}.backward returned {len(results)} gradients for {len(wanted)} inputs."
            )
        for result, expected, needed in zip(results, self._input_types, wanted, strict=True):
            if needed and result is not None and result.type != expected:
                raise AutogradError(
                    f"{name}.backward returned {result.type} for an input of type {expected}."
                )
        return results

    def release(self) -> None:
        super().release()
        self._function = None
