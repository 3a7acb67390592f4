"""Applying one operator's gradient rule (its vector-Jacobian product), for the tape and the compiler."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gluonlike.core.dispatch import as_list
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Shape
from gluonlike.ops.primitives import Join, SliceGradient, Widen, filled, resized, sum_to, view
from gluonlike.ops.tensor.gather import RowGradient, ScatterRows


def pullback(
    op: Op,
    grads: Sequence[Operand | None],
    outputs: Sequence[Operand],
    inputs: Sequence[Operand],
    wanted: Sequence[bool],
) -> list[Any]:
    """For each wanted input, a term for its `GradientSum`. None for the others, and for zero."""
    rules = op.backward(
        grads[0] if len(grads) == 1 else list(grads),
        outputs[0] if len(outputs) == 1 else list(outputs),
        *inputs,
    )
    results: list[Any] = [None] * len(inputs)
    for index, rule in enumerate(as_list(rules)):
        if wanted[index] and rule is not None:
            grad = rule() if callable(rule) and not isinstance(rule, Operand) else rule
            results[index] = sum_to(grad, inputs[index].type.shape) if isinstance(grad, Operand) else grad
    return results


class GradientSum:
    """Accumulates the gradients that one value receives from its users."""

    __slots__ = ("_patches", "_rows", "_shape", "_total")

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._total: Any = None
        self._patches: dict[tuple[Shape, int], list[SliceGradient]] = {}
        self._rows: list[RowGradient] = []

    def add(self, grad: Operand | SliceGradient | RowGradient) -> None:
        if isinstance(grad, SliceGradient):
            self._patches.setdefault((grad.frame, grad.axis), []).append(grad)
        elif isinstance(grad, RowGradient):
            self._rows.append(grad)
        else:
            self._total = grad if self._total is None else self._total + grad

    def sparse_total(self) -> Any:
        """One `RowGradient` if nothing else has arrived, or else the `total`."""
        return _joined(self._rows) if self._total is None and not self._patches else self.total()

    def total(self) -> Any:
        if self._rows:
            joined, self._rows = _joined(self._rows), []
            self.add(ScatterRows(self._shape[0])(joined.values, joined.rows))
        while self._patches:
            _, patches = self._patches.popitem()
            for layer in _without_overlaps(patches):
                self.add(view(_assemble(layer), self._shape))
        return self._total


def _joined(parts: Sequence[RowGradient]) -> RowGradient:
    if len(parts) == 1:
        return parts[0]
    return RowGradient(Join(0)(*(part.rows for part in parts)), Join(0)(*(part.values for part in parts)))


def _without_overlaps(patches: Sequence[SliceGradient]) -> list[list[SliceGradient]]:
    layers: list[list[SliceGradient]] = []
    for patch in sorted(patches, key=lambda patch: (patch.start, patch.end)):
        for layer in layers:
            if (layer[-1].start, layer[-1].end) == (patch.start, patch.end):
                layer[-1] = replace(patch, piece=layer[-1].piece + patch.piece)
                break
            if layer[-1].end <= patch.start:
                layer.append(patch)
                break
        else:
            layers.append([patch])
    return layers


def _assemble(patches: Sequence[SliceGradient]) -> Any:
    frame, axis, like = patches[0].frame, patches[0].axis, patches[0].piece
    if len(patches) == 1 and isinstance(like, Tensor):  # Only a plan does without arrays for the zeros.
        return Widen(axis, patches[0].start, frame[axis])(like)
    parts, reached = [], 0
    for start, end, piece in [
        *((p.start, p.end, p.piece) for p in patches),
        (frame[axis], frame[axis], None),
    ]:
        if start > reached:
            parts.append(filled(like, 0, resized(like.type, axis, start - reached)))
        if piece is not None:
            parts.append(piece)
        reached = end
    return Join(axis)(*parts)
