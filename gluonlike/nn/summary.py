"""Blocks as text: the settings in a `repr`, and the table that `Block.summary` prints."""

import contextlib
import inspect
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gluonlike.core.state import override
from gluonlike.nn.parameter import Parameter

if TYPE_CHECKING:
    from gluonlike.nn.block import Block


def shown_settings(layer: object) -> str:
    """`name=value` for each plain argument of the constructor that the layer keeps as `name` or `_name`."""
    kept = {name.removeprefix("_"): value for name, value in vars(layer).items()}
    names = [name for name in inspect.signature(type(layer).__init__).parameters if name != "prefix"]
    return ", ".join(f"{name}={kept[name]!r}" for name in names if _is_plain(kept.get(name)))


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, tuple) else isinstance(value, int | float | str)


_HEADINGS = "Layer (type)", "Output Shape", "Param #"
_LEAST_WIDTHS = 20, 43, 15


def summarize(root: "Block", inputs: Sequence[Any]) -> str:
    """Predict on `inputs`, and list each block in the order in which its calls ended."""
    rows = [("Input", _shapes(inputs), "0")]
    used: list[Parameter] = []

    def add_row(block: "Block", _: object, outputs: Any) -> None:
        own = block._own_parameters().values()
        used.extend(own)
        rows.append((f"{type(block).__name__}-{len(rows)}", _shapes(outputs), str(_count(*own))))

    with contextlib.ExitStack() as hooks, override(recording=False, training=False):
        for block in set(root._walk()):
            if block._in_summary:
                hooks.enter_context(block.register_forward_hook(add_row))
        root(*inputs)

    columns = zip(*rows, strict=True)
    widths = [max(least, *map(len, cells)) for least, cells in zip(_LEAST_WIDTHS, columns, strict=True)]
    heading, *lines = (" ".join(map(str.rjust, row, widths)) for row in [_HEADINGS, *rows])
    total, unique = _count(*used), _count(*set(used))
    frozen = _count(*(parameter for parameter in used if parameter.grad_req == "null"))
    totals = [
        "Parameters, counted at each use",
        f"   Total params: {total}",
        f"   Trainable params: {total - frozen}",
        f"   Non-trainable params: {frozen}",
        f"Shared params: {total - unique}",
        f"Unique parameters in model: {unique}",
    ]
    thin, thick = "-" * len(heading), "=" * len(heading)
    return "\n".join([thin, heading, thick, *lines, thick, *totals, thin])


def _count(*parameters: Parameter) -> int:
    return sum(math.prod(parameter.shape or (0,)) for parameter in parameters)


def _shapes(value: Any, nested: bool = False) -> str:
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        text = ", ".join(_shapes(item, nested=True) for item in items)
        return f"[{text}]" if nested else text
    return str(getattr(value, "shape", value))
