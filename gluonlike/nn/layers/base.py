"""What layers share: checks of options, inherited constructors, and the base of spatial layers."""

import inspect
import operator
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, TypeAlias, TypeVar

from gluonlike.errors import ArgumentError
from gluonlike.nn.block import Block
from gluonlike.nn.hybrid_block import HybridBlock


def positive(layer: Block, option: str, size: Any) -> int:
    """`size`, checked to be a positive integer."""
    if not hasattr(size, "__index__") or size < 1:
        raise ArgumentError(f"{layer._title()} expects {option} to be a positive integer, but got {size!r}.")
    return operator.index(size)


_Class = TypeVar("_Class", bound=type[Any])


def with_defaults(**defaults: Any) -> Callable[[_Class], _Class]:
    """A decorator that gives a class its inherited `__init__` with these defaults instead."""

    def decorate(cls: _Class) -> _Class:
        shared = cls.__init__
        options = inspect.signature(shared).parameters.values()
        values = tuple(
            defaults.get(each.name, each.default) for each in options if each.default is not each.empty
        )
        own = FunctionType(shared.__code__, shared.__globals__, "__init__", values, shared.__closure__)
        own.__qualname__, own.__annotations__ = f"{cls.__qualname__}.__init__", shared.__annotations__
        cls.__init__ = own
        return cls

    return decorate


Sizes: TypeAlias = int | Sequence[int]
"""One number per spatial axis, or one for all."""

LAYOUTS_1D, LAYOUTS_2D, LAYOUTS_3D = ("NCW", "NWC"), ("NCHW", "NHWC"), ("NCDHW", "NDHWC")


class SpatialLayer(HybridBlock):
    """Has as many spatial axes as its `_layouts`, of which the first is the default."""

    _layouts: tuple[str, ...]

    def _checked_layout(self, layout: str | None) -> str:
        layout = layout or self._layouts[0]
        if layout not in self._layouts:
            raise ArgumentError(f"{self._title()} expects a layout in {self._layouts}, but got {layout!r}.")
        return layout

    def _per_axis(self, option: str, sizes: Any) -> tuple[int, ...]:
        axes = len(self._layouts[0]) - 2
        expanded = tuple(sizes) if hasattr(sizes, "__len__") else (sizes,) * axes
        if len(expanded) != axes:
            raise ArgumentError(f"{self._title()} expects {option} for {axes} axes, but got {sizes!r}.")
        return expanded
