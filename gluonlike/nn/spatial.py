"""The base of layers that act on one to three spatial axes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from gluonlike.errors import ArgumentError
from gluonlike.nn.hybrid_block import HybridBlock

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
