"""Applying one operator's gradient rule, for the tape and for the compiler alike."""

from collections.abc import Sequence
from typing import Any

from gluonlike.core.dispatch import as_list
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.ops.primitives import sum_to


def pullback(
    op: Op,
    grads: Sequence[Operand | None],
    outputs: Sequence[Operand],
    inputs: Sequence[Operand],
    wanted: Sequence[bool],
) -> list[Any]:
    """The gradient of each wanted input in that input's shape, and None for the others and for zero."""
    rules = op.backward(
        grads[0] if len(grads) == 1 else list(grads),
        outputs[0] if len(outputs) == 1 else list(outputs),
        *inputs,
    )
    results: list[Any] = [None] * len(inputs)
    for index, rule in enumerate(as_list(rules)):
        if wanted[index] and rule is not None:
            grad = rule if isinstance(rule, Operand) else rule()
            results[index] = None if grad is None else sum_to(grad, inputs[index].type.shape)
    return results
