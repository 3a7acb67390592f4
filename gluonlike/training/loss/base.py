"""What all losses share."""

import numbers
from typing import Any

from gluonlike.core.errors import ArgumentError
from gluonlike.nn import HybridBlock

TINY = 1e-12
"""Keeps a logarithm or a quotient finite at zero."""


def _apply_weighting(F: Any, loss: Any, weight: float | None = None, sample_weight: Any = None) -> Any:
    """`loss` times the array `sample_weight` and the number `weight`, each of which may be None."""
    if sample_weight is not None:
        loss = F.broadcast_mul(loss, sample_weight)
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


class Loss(HybridBlock):
    """The base class of losses."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight = weight
        self._batch_axis = batch_axis

    def _per_sample(self, F: Any, loss: Any, weight: float | None, sample_weight: Any) -> Any:
        return F.mean(_apply_weighting(F, loss, weight, sample_weight), axis=self._batch_axis, exclude=True)

    def _one_of(self, option: str, value: str, *choices: str) -> str:
        if value not in choices:
            raise ArgumentError(
                f"{type(self).__name__} expects {option} to be one of {choices}, but got {value!r}."
            )
        return value

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"
