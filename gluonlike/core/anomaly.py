"""Finding the operator that first makes a NaN, for `autograd.detect_anomaly`."""

import inspect
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gluonlike.core.context import array_namespace
from gluonlike.core.devices import activated
from gluonlike.core.state import override, state
from gluonlike.core.tensor import Tensor
from gluonlike.errors import AnomalyError

if TYPE_CHECKING:
    from gluonlike.core.op import Op

_LIBRARY = f"{Path(__file__).parents[1]}{os.sep}"


class Origin(NamedTuple):
    """Where an operator was called: in which block, if any, and from which line of the user's."""

    operator: str | None
    block: str | None
    line: str

    @classmethod
    def here(cls, operator: str | None = None) -> "Origin":
        frame = inspect.currentframe()
        while frame is not None and frame.f_code.co_filename.startswith(_LIBRARY):
            frame = frame.f_back
        line = "" if frame is None else f'\n  File "{frame.f_code.co_filename}", line {frame.f_lineno}'
        return cls(operator, state.block, line)


def checked(op: "Op", call: Callable[[Sequence[Any]], Any]) -> Callable[[Sequence[Any]], Any]:
    """`call`, raising if a result holds a NaN. A composite counts as one: it may mask NaNs of its own."""

    def checking(inputs: Sequence[Tensor]) -> Any:
        origin = Origin.here(op.name)
        spoiled = [index for index, tensor in enumerate(inputs) if has_nan(tensor)]
        with override(detects_anomalies=False, origin=origin):
            results = call(inputs)
        if not any(map(has_nan, results if isinstance(results, list | tuple) else [results])):
            return results
        if spoiled:
            raise AnomalyError(
                f"{op.name} got a NaN in its input {_input_name(op, spoiled[0])!r}, which no checked "
                f"operator made. Check the data and the parameters, or widen detect_anomaly().{origin.line}"
            )
        raise AnomalyError(f"{op.name} made a NaN from {_described(inputs)}.{origin.line}")

    return checking


def check_gradients(
    culprit: str, origin: Origin | None, arrived: Sequence[Tensor | None], results: Sequence[Tensor | None]
) -> None:
    """Raise if one of the `results` that `culprit` computed from the gradients that `arrived` has a NaN."""
    if any(result is not None and has_nan(result) for result in results):
        given = [grad for grad in arrived if grad is not None]
        verb = "got a NaN in" if any(map(has_nan, given)) else "made a NaN from"
        block = f"{origin.block}: " if origin and origin.block else ""
        line = origin.line if origin else " Record inside detect_anomaly() too, to learn more."
        raise AnomalyError(f"{block}The gradient of {culprit} {verb} {_described(given)}.{line}")


def has_nan(tensor: Tensor) -> bool:
    if not tensor.type.is_float:
        return False
    with activated(tensor._ctx):
        return bool(array_namespace(tensor._ctx).isnan(tensor._array).any())


def _input_name(op: "Op", index: int) -> str:
    names = op.input_names()
    name = names[min(index, len(names) - 1)]
    return f"{name[1:]}[{index - len(names) + 1}]" if name.startswith("*") else name


def _described(tensors: Sequence[Tensor]) -> str:
    return " and ".join(map(_shape_and_range, tensors))


def _shape_and_range(tensor: Tensor) -> str:
    if not tensor.type.size or has_nan(tensor):
        return f"an array of shape {tensor.type.shape}"
    with activated(tensor._ctx):
        low, high = float(tensor._array.min()), float(tensor._array.max())
    return f"an array of shape {tensor.type.shape} with values from {low:g} to {high:g}"
