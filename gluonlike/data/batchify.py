"""Functions that turn a list of samples into a batch, for `DataLoader(batchify_fn=...)`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.array.ndarray import as_numbers
from gluonlike.core.context import Context
from gluonlike.core.numpy_mode import as_numpy, for_caller, mode
from gluonlike.core.types import Array, as_dtype, kind_of
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.support.checks import check_count


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stack samples along a new first axis. Tuples and dicts are stacked field by field.

    Tuples give a list. NumPy's dtypes are kept, so Python's ints become int64 and its floats float64.
    """
    if isinstance(data[0], nd.NDArray):
        return as_numpy(nd.stack(*data)) if mode.array or data[0]._is_numpy else nd.stack(*data)
    if isinstance(data[0], Mapping):
        for sample in data:
            if not isinstance(sample, Mapping) or sample.keys() != data[0].keys():
                raise ShapeError(
                    f"Cannot batch the samples: the first has the keys {list(data[0])}, but not all do."
                )
        return {key: default_batchify_fn([sample[key] for sample in data]) for key in data[0]}
    if isinstance(data[0], tuple):
        if any(not isinstance(sample, tuple) or len(sample) != len(data[0]) for sample in data):
            raise ShapeError(
                f"Cannot batch the samples: the first has {len(data[0])} fields, but not all do."
            )
        return [default_batchify_fn(field) for field in zip(*data, strict=True)]
    try:
        batch = np.asarray(data)
    except ValueError as error:
        raise ShapeError(
            "Cannot batch samples of different shapes. Pad or crop them, or pass a batchify_fn that does."
        ) from error
    if kind_of(batch.dtype) not in "biuf":
        raise DTypeError(
            f"Cannot batch samples such as {data[0]!r:.60}: they are not numbers. "
            "Convert them with Dataset.transform, or pass a batchify_fn."
        )
    return for_caller(nd.array(batch, dtype=batch.dtype))


class Stack:
    """Stacks samples of one shape along a new first axis, and converts them to `dtype` if that is given."""

    def __init__(self, dtype: Any = None) -> None:
        self._dtype = dtype

    def __call__(self, data: Sequence[Any]) -> Any:
        batch = default_batchify_fn(
            [list(sample) if isinstance(sample, tuple) else sample for sample in data]
        )
        return batch if self._dtype is None else batch.astype(self._dtype, copy=False)


class Pad:
    """Stacks samples that differ in length along their `axis`, with `pad_val` after the shorter ones.

    The common length is the longest, rounded up to a multiple of `round_to`. With `ret_length` the result
    is a pair: the batch, and the samples' own lengths as int32.
    """

    def __init__(
        self,
        axis: int = 0,
        pad_val: float = 0,
        ret_length: bool = False,
        dtype: Any = None,
        round_to: int | None = None,
    ) -> None:
        if round_to is not None:
            check_count("round_to", round_to)
        self._axis = axis
        self._pad_val = pad_val
        self._ret_length = ret_length
        self._dtype = None if dtype is None else as_dtype(dtype)
        self._round_to = round_to or 1

    def __call__(self, data: Sequence[Any]) -> Any:
        samples = [as_numbers(sample) for sample in data]
        lengths = self._lengths(samples)
        shape = list(samples[0].shape)
        shape[self._axis] = max(lengths) + -max(lengths) % self._round_to
        dtype = self._dtype_for(samples)
        batch = np.full((len(samples), *shape), self._pad_val, dtype)
        for row, sample in zip(batch, samples, strict=True):
            row[tuple(map(slice, sample.shape))] = sample
        padded = nd.array(batch, dtype=dtype)
        return for_caller((padded, nd.array(lengths, dtype="int32")) if self._ret_length else padded)

    def _lengths(self, samples: list[Array]) -> list[int]:
        first, axis = samples[0].shape, self._axis
        if not -len(first) <= axis < len(first):
            raise ShapeError(
                f"Pad cannot pad axis {axis} of a sample of shape {first}. Use Stack for numbers."
            )
        for shape in {sample.shape for sample in samples}:
            if len(shape) != len(first) or any(np.delete(shape, axis) != np.delete(first, axis)):
                raise ShapeError(
                    f"Pad needs samples that differ only on axis {axis}, but got {first} and {shape}."
                )
        return [sample.shape[axis] for sample in samples]

    def _dtype_for(self, samples: list[Array]) -> Any:
        # NumPy calls an empty list float64, which must not turn a batch of token ids into floats.
        found = {sample.dtype for sample in samples if sample.size} or {samples[0].dtype}
        dtype = np.result_type(*found) if self._dtype is None else self._dtype
        with np.errstate(invalid="ignore"):
            if kind_of(dtype) != "f" and np.asarray(self._pad_val).astype(dtype) != self._pad_val:
                raise DTypeError(f"Pad cannot store pad_val={self._pad_val} in {dtype}. Pass another dtype.")
        return dtype


class Tuple:
    """Batches each field of the samples with a function of its own: `Tuple(Pad(), Stack())`."""

    def __init__(self, fn: Any, *args: Callable[[list[Any]], Any]) -> None:
        self._functions = [*fn, *args] if isinstance(fn, list | tuple) else [fn, *args]
        if not all(map(callable, self._functions)):
            raise ArgumentError(f"Tuple takes a function for each field, but got {self._functions}.")

    def __call__(self, data: Sequence[Any]) -> tuple[Any, ...]:
        count = len(self._functions)
        for sample in data:
            if not isinstance(sample, list | tuple) or len(sample) != count:
                raise ShapeError(f"Tuple expects samples of {count} fields, but got {sample!r:.60}.")
        return tuple(fn([sample[field] for sample in data]) for field, fn in enumerate(self._functions))


def moved_to(data: Any, ctx: Context) -> Any:
    """A batch with all its arrays on `ctx`. Plain tuples become lists, as in MXNet."""
    if isinstance(data, nd.NDArray):
        return data.as_in_context(ctx)
    if isinstance(data, list | tuple):
        fields = [moved_to(field, ctx) for field in data]
        return getattr(data, "_make", list)(fields)
    if type(data) is dict:
        return {name: moved_to(field, ctx) for name, field in data.items()}
    return data
