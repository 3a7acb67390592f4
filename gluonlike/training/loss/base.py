"""What all losses share."""

import functools
import numbers
import typing
from collections.abc import Callable
from typing import Any, TypeVar

from gluonlike.core.types import FLOAT32, is_half
from gluonlike.errors import ArgumentError
from gluonlike.nn import HybridBlock
from gluonlike.ops.math.casting import cast
from gluonlike.ops.math.weighting import FiniteIfUnweighted, weigh

Forward = TypeVar("Forward", bound=Callable[..., Any])

TINY = 1e-12
"""Keeps a logarithm or a quotient finite at zero."""


def _apply_weighting(F: Any, loss: Any, weight: float | None = None, sample_weight: Any = None) -> Any:
    """`loss` times the array `sample_weight` and the number `weight`, each of which may be None."""
    if sample_weight is not None:
        loss = F.broadcast_mul(loss, in_type_of(loss, sample_weight))
    if weight is None:
        return loss
    if not isinstance(weight, numbers.Real):
        raise ArgumentError(
            f"A loss's weight is a number, but got {type(weight).__name__}. Use sample_weight."
        )
    return loss * weight


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    """`x` in the shape of `y`."""
    return F.reshape_like(x, y)


def in_type_of(pred: Any, given: Any) -> Any:
    """Labels or weights in the float type of `pred`. Loaders and comparisons give them other types."""
    is_typed = all(getattr(each, "_is_typed", False) for each in (pred, given))
    return cast(given, pred.type.dtype) if is_typed and pred.type.is_float else given


def finite_if_unweighted(data: Any, sample_weight: Any) -> Any:
    """`data` without the NaN and infinities that `sample_weight` leaves out. They would spoil gradients."""
    return data if sample_weight is None else FiniteIfUnweighted()(data, in_type_of(data, sample_weight))


def paired(F: Any, pred: Any, label: Any, sample_weight: Any) -> tuple[Any, Any]:
    """`pred`, and `label` in its shape, each finite wherever `sample_weight` is zero."""
    label = _reshape_like(F, in_type_of(pred, label), pred)
    return finite_if_unweighted(pred, sample_weight), finite_if_unweighted(label, sample_weight)


def at_least_float32(forward: Forward) -> Forward:
    """Have a loss of 16-bit inputs computed in float32, where squares fit and `TINY` is not zero."""

    def is_narrow(value: Any) -> bool:
        return getattr(value, "_is_typed", False) and is_half(value.type.dtype)

    def widened(value: Any) -> Any:
        return cast(value, FLOAT32) if is_narrow(value) else value

    @functools.wraps(forward)
    def widening(self: Any, F: Any, *inputs: Any, **named: Any) -> Any:
        first: Any = next(iter((*inputs, *named.values())), None)
        if not is_narrow(first):
            return forward(self, F, *inputs, **named)
        named = {name: widened(value) for name, value in named.items()}
        return cast(forward(self, F, *map(widened, inputs), **named), first.type.dtype)

    return typing.cast(Forward, widening)


class Loss(HybridBlock):
    """The base class of losses."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight = weight
        self._batch_axis = batch_axis

    def _weighted(self, F: Any, loss: Any, weight: float | None, sample_weight: Any) -> Any:
        """`_apply_weighting`, in which a sample weight of zero also cancels a loss that is not finite."""
        sample_weight = in_type_of(loss, sample_weight)
        return _apply_weighting(F, loss if sample_weight is None else weigh(loss, sample_weight), weight)

    def _per_sample(self, F: Any, loss: Any, weight: float | None, sample_weight: Any) -> Any:
        return F.mean(self._weighted(F, loss, weight, sample_weight), axis=self._batch_axis, exclude=True)

    def _one_of(self, option: str, value: str, *choices: str) -> str:
        if value not in choices:
            raise ArgumentError(
                f"{type(self).__name__} expects {option} to be one of {choices}, but got {value!r}."
            )
        return value

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"
