"""Automatic mixed precision: GEMMs and convolutions in float16, the rest in float32, and loss scaling."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gluonlike import nd, sym
from gluonlike.array.functions import Function
from gluonlike.array.mutation import deliver
from gluonlike.core.operand import Operand
from gluonlike.core.state import override
from gluonlike.core.tree import map_arrays
from gluonlike.core.types import FLOAT16, FLOAT32
from gluonlike.errors import ArgumentError
from gluonlike.ops.math.casting import FloatCast
from gluonlike.training.loss_scaler import LossScaler
from gluonlike.training.trainer import Trainer

Conditions = Sequence[tuple[str, str, Sequence[Any]]]
"""Each an operator, one of its options, and some values of that."""

_amp_initialized = False
_NARROW, _WIDEN = FloatCast(FLOAT16), FloatCast(FLOAT32)


def list_lp16_ops(target_dtype: Any) -> list[str]:
    """The operators that `init` moves to `target_dtype` by default."""
    if target_dtype not in ("float16", np.float16):
        raise ArgumentError(f"Mixed precision expects the target_dtype 'float16', but got {target_dtype!r}.")
    return ["Convolution", "Deconvolution", "FullyConnected", "RNN"]


def init(
    target_dtype: Any = "float16",
    target_precision_ops: Sequence[str] | None = None,
    conditional_fp32_ops: Conditions | None = None,
    fp32_ops: Sequence[str] | None = None,
) -> None:
    """From now on, have `target_precision_ops` compute in float16 and return float32. Call it first of all.

    Those in `fp32_ops` are exempt, and so are calls that match `conditional_fp32_ops`.
    """
    defaults = list_lp16_ops(target_dtype)
    names = [
        name
        for name in (defaults if target_precision_ops is None else target_precision_ops)
        if name not in (fp32_ops or ())
    ]
    if unknown := [name for name in names if not (hasattr(nd, name) and hasattr(sym, name))]:
        raise ArgumentError(f"Mixed precision knows no operators {unknown}.")
    global _amp_initialized
    _amp_initialized = True
    for module in nd, sym:
        for name, function in list(vars(module).items()):
            if callable(function) and hasattr(function, "in_float32"):
                setattr(module, name, function.in_float32)
        for name in names:
            exempt = [condition for condition in conditional_fp32_ops or () if condition[0] == name]
            setattr(module, name, _in_float16(getattr(module, name), exempt))


def init_trainer(optimizer_or_trainer: Trainer) -> None:
    """Have this trainer undo `scale_loss`, and skip each step whose gradients overflowed."""
    if not isinstance(optimizer_or_trainer, Trainer):
        raise ArgumentError(f"init_trainer expects a Trainer, but got {type(optimizer_or_trainer).__name__}.")
    optimizer_or_trainer._amp_loss_scaler = optimizer_or_trainer._amp_loss_scaler or LossScaler()


@contextlib.contextmanager
def scale_loss(loss: Any, optimizer_or_trainer: Trainer) -> Iterator[Any]:
    """Gives `loss`, or each of a list, times the trainer's scale. Call `backward` on that."""
    scaler = _scaler_of(optimizer_or_trainer)
    yield list(map(scaler.scaled, loss)) if isinstance(loss, list | tuple) else scaler.scaled(loss)


def unscale(optimizer_or_trainer: Trainer) -> None:
    """Bring the gradients back to their true size now rather than in `step`, as clipping them requires."""
    scaler = _scaler_of(optimizer_or_trainer)
    trained = [parameter for parameter in optimizer_or_trainer._params if parameter.grad_req != "null"]
    with override(recording=False):
        scaler.unscale([gradient for parameter in trained for gradient in parameter.list_grad()])


def _scaler_of(trainer: Trainer) -> LossScaler:
    scaler: LossScaler | None = getattr(trainer, "_amp_loss_scaler", None)
    if scaler is None:
        raise ArgumentError("This trainer has no loss scale. Call amp.init_trainer(trainer) first.")
    return scaler


def _in_float16(function: Function, exempt: Conditions) -> Function:
    @functools.wraps(function)
    def mixed(*positional: Any, out: Any = None, **named: Any) -> Any:
        arrays: list[Any] = [value for value in (*positional, *named.values()) if isinstance(value, Operand)]
        # A free symbol has no type yet, and its implicit weights must not become float16.
        is_float32 = arrays and arrays[0]._is_typed and arrays[0].type.dtype == FLOAT32
        if not is_float32 or any(named.get(option) in values for _, option, values in exempt):
            return function(*positional, out=out, **named)
        if not all(array._is_typed for array in arrays):
            function(*positional, **named)  # This unused result settles the weights' deferred shapes.
        positional, named = map_arrays(_NARROW, (positional, named))
        results = map_arrays(_WIDEN, function(*positional, **named))
        return results if out is None else deliver(results, out)

    mixed.in_float32 = function  # type: ignore[attr-defined]
    return mixed
