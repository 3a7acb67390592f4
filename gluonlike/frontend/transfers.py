"""Copies from one device to another, through which gradients flow back."""

from collections.abc import Sequence
from typing import Any, TypeVar

from gluonlike.core.context import Context
from gluonlike.core.devices import to_device
from gluonlike.core.state import state
from gluonlike.core.tape import Entry, any_tracked
from gluonlike.core.tensor import Tensor

AnyTensor = TypeVar("AnyTensor", bound=Tensor)


class _Transfer(Entry):
    def __init__(self, source: Tensor, copy: Tensor) -> None:
        super().__init__([source], [copy])
        self._origin = source._ctx

    def pullback(
        self, grads: Sequence[Any], wanted: Sequence[bool], destinations: Sequence[Tensor | None]
    ) -> list[Any]:
        return [beside(grads[0], self._origin) if wanted[0] else None]


def transfer(source: AnyTensor, ctx: Context) -> AnyTensor:
    """A copy of `source` on `ctx`."""
    return record_transfer(source, type(source)(to_device(source._array, ctx), ctx, source.type))


def record_transfer(source: Tensor, copy: AnyTensor) -> AnyTensor:
    if state.recording and any_tracked([source]):
        _Transfer(source, copy)
    return copy


def beside(value: Any, ctx: Context) -> Any:
    """`value`, or a copy if it is an array that those on `ctx` cannot be combined with."""
    return transfer(value, ctx) if isinstance(value, Tensor) and not value._ctx.shares_memory(ctx) else value
