"""Carrying the weights of an SSD's class predictors over to another list of classes."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TypeAlias

import numpy as np

from gluonlike import nn
from gluonlike.errors import ArgumentError
from gluonlike.support.messages import first_few

Reuse: TypeAlias = Mapping[str | int, str | int] | Sequence[str]

_PRIOR_LOGIT = math.log(0.01 / 0.99)
"""A new class starts at a score of 0.01, so that it does not drown the ones that are kept."""


def class_sources(new: Sequence[str], old: Sequence[str], reuse: Reuse | None) -> dict[int, int]:
    """For each new class that takes over an old one's weights, its number and the old one's."""
    if reuse is None:
        return {id: old.index(name) for id, name in enumerate(new) if name in old}
    if isinstance(reuse, str) or not isinstance(reuse, Mapping | Sequence):
        raise ArgumentError(
            f"reuse_weights must be a list of names, or a dict from new classes to old, but got {reuse!r}."
        )
    pairs = reuse.items() if isinstance(reuse, Mapping) else zip(reuse, reuse, strict=True)
    return {_number(target, new, "new"): _number(source, old, "old") for target, source in pairs}


def copy_classes(
    old: nn.Block, new: nn.Block, anchors: int, sources: Mapping[int, int], is_softmax: bool
) -> None:
    """Initialize the head `new` from `old`. Their channels go anchor by anchor, with the background first."""
    weights, biases = zip(old.collect_params().values(), new.collect_params().values(), strict=True)
    for (before, after), prior in (weights, 0), (biases, _PRIOR_LOGIT):
        rest = before.shape[1:]
        values = before._values().reshape(anchors, -1, *rest)
        copied = np.full((anchors, after.shape[0] // anchors, *rest), prior, values.dtype)
        if is_softmax:  # There a logit counts only against the background's.
            copied += values[:, :1]
        for target, source in {-1: -1, **sources}.items():
            copied[:, target + 1] = values[:, source + 1]
        after._load_init(copied.reshape(-1, *rest), before.list_ctx(), cast_dtype=True, dtype_source="saved")


def _number(which: str | int, classes: Sequence[str], age: str) -> int:
    if isinstance(which, str) and which in classes:
        return classes.index(which)
    if isinstance(which, Integral) and 0 <= which < len(classes):
        return int(which)
    raise ArgumentError(
        f"reuse_weights names {which!r}, which is not among the {len(classes)} {age} classes: "
        f"{first_few(map(repr, classes))}."
    )
