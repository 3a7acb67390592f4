"""Choosing devices, and moving values between them and the host."""

from collections.abc import Sequence
from typing import Any, TypeAlias, cast

import numpy as np

from gluonlike.core.context import Context, array_namespace, cpu, current_context
from gluonlike.core.devices import array_on
from gluonlike.core.types import Array, DType
from gluonlike.errors import ArgumentError
from gluonlike.frontend.nd import NDArray

Contexts: TypeAlias = Context | Sequence[Context] | None


def as_contexts(ctx: Contexts) -> list[Context]:
    """A list of distinct devices, all of them usable."""
    contexts = list(ctx) if isinstance(ctx, list | tuple) else [cast(Context, ctx or current_context())]
    if not contexts:
        raise ArgumentError("Expected at least one context, but got an empty list.")
    for context in contexts:
        array_namespace(context)
    return list(dict.fromkeys(contexts))


def to_numpy(data: Any) -> Array:
    return data.asnumpy() if isinstance(data, NDArray) else np.asarray(data)


def new_array(values: Array, ctx: Context, dtype: DType) -> NDArray:
    return NDArray(array_on(np.array(values, dtype, order="C"), cpu(), ctx), ctx)
