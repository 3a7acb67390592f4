"""The record of a forward pass. `array.backward` walks it."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias

from gluonlike.core.anomaly import Origin
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import AutogradError

if TYPE_CHECKING:
    from gluonlike.core.op import Op

GradReq: TypeAlias = Literal["write", "add", "null"]

_serials = itertools.count()


class Leaf:
    """Where gradients arrive: the mark that `attach_grad` leaves on an array."""

    def __init__(self, grad: Tensor, grad_req: GradReq) -> None:
        self.grad = grad
        self.grad_req = grad_req
        self.fresh = False
        """Set by each backward pass that reaches here, and cleared by whoever uses the gradient."""


Link: TypeAlias = Leaf | tuple["Entry", int]
"""An array's place on the tape: a leaf, or the numbered result of an entry."""


class Unavailable(Operand):
    """Stands for a value that backward does not have. It has a type, and explains itself if used."""

    def __init__(self, type: ArrayType, reason: str) -> None:
        self.type = type
        self.reason = reason

    def __getattr__(self, name: str) -> NoReturn:
        raise AutogradError(self.reason)


class Saved:
    """A value kept for the backward pass."""

    __slots__ = ("kept", "tensor", "version")

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor._alias()  # Without its link, which would form a cycle through the entry.
        self.version = tensor._storage.version
        self.kept = tensor._storage.keep()

    def restore(self, user: str, link: "Link | None" = None) -> Tensor | Unavailable:
        is_intact = self.tensor._storage.version == self.version
        if (tensor := self.tensor if is_intact else self.tensor._as_kept(self.kept)) is None:
            return Unavailable(self.tensor.type, overwritten(user, self.tensor.shape))
        return tensor if link is None else tensor._alias(link)


def overwritten(user: str, shape: Shape) -> str:
    return (
        f"The gradient of {user} needs an array of shape {shape} that was changed in place after the "
        "forward pass. Call backward() before changing it, or write `a = a + b` for `a += b`."
    )


class Entry:
    """One recorded call."""

    released = 0
    """When `release` was called, by the clock of `serial`, or 0 if it has not been."""

    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self.parents = [link_of(tensor) for tensor in inputs]
        self.serial = next(_serials)
        self.origin = Origin.here() if state.detects_anomalies else state.origin
        self.output_types = [tensor.type for tensor in outputs]
        for index, tensor in enumerate(outputs):
            tensor._on_tape._link = (self, index)

    def title(self) -> str:
        """What messages call it."""
        return "a recorded call"

    def sources(self, output: int) -> Iterable[int]:
        """The positions of the inputs that an output depends on."""
        return range(len(self.parents))

    def pullback(
        self, grads: Sequence[Any], wanted: Sequence[bool], destinations: Sequence[Tensor | None]
    ) -> list[Any]:
        """The gradients of the wanted inputs, from those of the outputs. None stands for zero.

        An entry may compute a gradient straight into its destination, and return that.
        """
        raise NotImplementedError

    def recompute(self) -> list[Tensor] | None:
        """If `pullback` cannot be differentiated in turn, the outputs again, from operators that can."""
        return None

    def release(self) -> None:
        """Free what was saved. The entry cannot be differentiated again."""
        self.released = self.released or next(_serials)
        self.parents = []


class OperatorEntry(Entry):
    def __init__(self, op: "Op", inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        super().__init__(inputs, outputs[: len(outputs) - op.hidden_outputs])
        self.op = op
        names = op.input_names()
        # A composite keeps all its inputs, to expand on them if a second derivative is asked for.
        self.inputs = [
            Saved(tensor) if op.is_composite or names[min(index, len(names) - 1)] in op.saves else tensor.type
            for index, tensor in enumerate(inputs)
        ]
        self.outputs = [Saved(tensor) if "out" in op.saves else tensor.type for tensor in outputs]

    def title(self) -> str:
        return self.op.name

    def restored_inputs(self, linked: bool) -> list[Any]:
        return [
            self._restore(kept, linked and parent)
            for kept, parent in zip(self.inputs, self.parents, strict=True)
        ]

    def restored_outputs(self, linked: bool) -> list[Any]:
        return [self._restore(kept, linked and (self, index)) for index, kept in enumerate(self.outputs)]

    def recompute(self) -> list[Tensor] | None:
        if not self.op.is_composite or self.op.view_offset(*map(_type_of, self.inputs)) is not None:
            return None
        results = self.op.expand(*self.restored_inputs(linked=True))
        return list(results) if isinstance(results, list | tuple) else [results]

    def _restore(self, kept: Saved | ArrayType, link: Any) -> Operand:
        if isinstance(kept, Saved):
            return kept.restore(self.op.name, link or None)
        return Unavailable(kept, f"The gradient of {self.op.name} reads a value that `saves` does not list.")

    def release(self) -> None:
        super().release()
        self.inputs = self.outputs = []


def _type_of(kept: Saved | ArrayType) -> ArrayType:
    return kept.tensor.type if isinstance(kept, Saved) else kept


def link_of(tensor: Tensor) -> "Link | None":
    if tensor._original is not None:
        tensor = tensor._original
    base = tensor._base
    if base is not None and tensor._rewrites != base._rewrites:
        tensor._rewrites = base._rewrites
        view = operator_named("_view", tensor.type.shape, tensor._offset - base._offset)
        OperatorEntry(view, [base], [tensor])
    link = tensor._link
    # After its backward pass an array counts as a constant, so a carried state needs no detach().
    return None if type(link) is tuple and link[0].released else link


def any_tracked(tensors: Sequence[Tensor]) -> bool:
    return any(link_of(tensor) is not None for tensor in tensors)
