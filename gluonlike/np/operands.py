"""What every function of `np` does around its operators: conversion, type promotion, and `out`."""

from __future__ import annotations

import functools
import numbers
import typing
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy

from gluonlike.array.mutation import deliver
from gluonlike.array.ndarray import NDArray, as_numbers
from gluonlike.core import dispatch
from gluonlike.core.attributes import coerce
from gluonlike.core.context import Context, array_namespace, current_context
from gluonlike.core.numpy_mode import NUMPY_CLASSES, AnyFunction, as_numpy, as_plain, numpy_class
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.sizes import as_float
from gluonlike.core.state import state
from gluonlike.core.tree import arrays_in
from gluonlike.core.types import BOOL, DTYPE_CODES, FLOAT32, FLOAT64, INT32, INT64, DType, Shape, as_dtype
from gluonlike.errors import ArgumentError, DTypeError
from gluonlike.ops.checks import normalize_axes, normalize_axis
from gluonlike.ops.numpy.shapes import Full
from gluonlike.ops.tensor.assignment import Duplicate

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray

ArrayLike: TypeAlias = Any
"""An array of `np`, `nd` or NumPy, a number, or nested lists of those."""
Axes: TypeAlias = int | Sequence[int] | None
Out: TypeAlias = "ndarray | None"

_NUMBERS = float, int, numbers.Real, numpy.bool_
_duplicate = Duplicate()


def apply(op: Op, *inputs: Any) -> Any:
    """The results of an operator as `np` arrays, which share no memory with the inputs."""
    if state.trace is not None:
        inputs = tuple([as_plain(each) if each._ctx is None else each for each in inputs])
    results = dispatch.apply(op, inputs)
    if type(results) is list:
        return [_finished(result, inputs) for result in results]
    return _finished(results, inputs)


def _finished(result: Any, inputs: Sequence[Any]) -> Any:
    if result._ctx is None:
        return numpy_class(True).from_values([result._value])
    for each in inputs:
        if each._storage is result._storage:
            result = _duplicate(result)
    result.__class__ = numpy_class(False)
    return result


def adopted(result: Any) -> ndarray:
    """A new array that nothing else refers to, as one of `np`."""
    if result._ctx is None or result._is_sparse:
        return as_numpy(result)
    result.__class__ = numpy_class(False)
    return result


def create(op: Op, ctx: Context | None) -> ndarray:
    """The result of an operator without inputs."""
    if ctx is not None:
        array_namespace(ctx)
    return _finished(dispatch.create(op, NDArray, ctx), ())


def is_number(value: object) -> bool:
    return isinstance(value, _NUMBERS)


def on_numbers(function: AnyFunction) -> AnyFunction:
    """Given only numbers, NumPy's function answers, as in MXNet. Its result suits any type and device."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        is_plain = all(each is None or is_number(each) for each in (*args, *kwargs.values()))
        return (getattr(numpy, function.__name__) if is_plain else function)(*args, **kwargs)

    return typing.cast(AnyFunction, wrapper)


def is_integral(dtype: DType) -> bool:
    """Whether it holds integers or booleans."""
    return dtype.kind in "biu"


def dtype_of(array: Any) -> DType:
    """A free symbol has no type yet, and is taken to be float32."""
    return array.type.dtype if array._is_typed else FLOAT32


def as_array(value: ArrayLike, ctx: Context | None = None, floats: DType = FLOAT32) -> ndarray:
    """`value` as an `np` array, on `ctx` if it is new. Python's numbers become bool, int64 or `floats`."""
    if type(value) in NUMPY_CLASSES:
        return value
    if isinstance(value, Operand):
        return as_numpy(value._stored_as("default") if value._is_sparse else value)
    if is_number(value):
        return filled(value, _weak_dtype(value, floats), ctx)
    if isinstance(value, numpy.ndarray):
        return from_host(value, holding(as_numbers(value).dtype), ctx)
    if (first := next(arrays_in(value), None)) is None:
        values = as_numbers(value)
        return from_host(values, {"b": BOOL, "i": INT64, "u": INT64}.get(values.dtype.kind, floats), ctx)
    if state.recording or state.trace is not None:  # Through NumPy, the gradient would be lost.
        return apply(operator_named("stack"), *promoted(*value))
    return from_host(as_numbers(value), result_type(*value), ctx or first._ctx)


def as_arrays(*values: ArrayLike) -> list[ndarray]:
    """Each as an array. Those that are new go beside the first that is not."""
    ctx, floats = _context_of(values), _floats_of(values)
    return [as_array(value, ctx, floats) for value in values]


def from_host(values: Any, dtype: DType, ctx: Context | None) -> ndarray:
    default = current_context() if state.trace is None else state.trace.ctx
    return numpy_class(False)._from_values(values, dtype, ctx or default)


def filled(value: Any, dtype: DType, ctx: Context | None, shape: Shape = ()) -> ndarray:
    require_in_range(value, dtype)
    is_exact = type(value) is not float and _weak_dtype(value) == INT64 and abs(value) > 2**53
    return create(Full(shape, dtype, int(value) if is_exact else as_float(value)), ctx)


def require_in_range(number: Any, dtype: DType) -> None:
    if dtype.kind in "iu" and not numpy.iinfo(dtype).min - 1 < number < numpy.iinfo(dtype).max + 1:
        raise OverflowError(f"{number} is out of range for {dtype}. Convert the array with astype().")


def holding(dtype: DType) -> DType:
    """The smallest of our element types that holds the values of one of NumPy's."""
    if (dtype := numpy.dtype(dtype.type)) in DTYPE_CODES:  # In native byte order.
        return dtype
    return as_dtype(dtype) if dtype.kind not in "iu" else INT32 if dtype.itemsize < 4 else INT64


@functools.cache
def promote_types(type1: Any, type2: Any) -> DType:
    """The type that holds both, as in NumPy, except that a float beside an integer keeps its width."""
    first, second = as_dtype(type1), as_dtype(type2)
    if is_integral(first) != is_integral(second):
        return second if is_integral(first) else first
    if not is_integral(first) and first != second and first.itemsize == second.itemsize:
        return FLOAT32  # Neither of the two 16-bit floats holds the other.
    return holding(numpy.promote_types(first, second))


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type of arithmetic on these arrays, types and numbers. A number counts only by its kind."""
    strong, weak = [], []
    for each in arrays_and_dtypes:
        if isinstance(each, Operand):
            strong.append(dtype_of(each))
        elif is_number(each):
            weak.append(_weak_dtype(each))
        elif isinstance(each, str | type | numpy.dtype):
            strong.append(as_dtype(each))
        else:
            strong.append(dtype_of(as_array(each)))
    if not strong and not weak:
        raise ArgumentError("Expected at least one array or type, but got none.")
    dtype = functools.reduce(promote_types, strong, (strong or weak)[0])
    return max([dtype, *weak], key=_rank)


def promoted(*values: ArrayLike, to: Any = None) -> list[ndarray]:
    """The values as arrays of their common type, or of what the function `to` makes of that."""
    if to is None and are_alike(values):
        return list(values)
    ctx, floats = _context_of(values), _floats_of(values)
    operands = [value if is_number(value) else as_array(value, ctx, floats) for value in values]
    dtype = result_type(*operands) if to is None else to(result_type(*operands))
    return [filled(each, dtype, ctx) if is_number(each) else cast(each, dtype) for each in operands]


def are_alike(values: Sequence[Any]) -> bool:
    """Whether all are `np` arrays that hold values of one type. That is common, and needs no promotion."""
    for each in values:
        if NUMPY_CLASSES.get(type(each)) is not False or each.type.dtype != values[0].type.dtype:
            return False
    return bool(values)


def floating(dtype: DType) -> DType:
    return FLOAT32 if is_integral(dtype) else dtype


def as_floats(value: ArrayLike) -> ndarray:
    """`value` as an array of floats: float32, unless it has another such type."""
    return cast(array := as_array(value), floating(dtype_of(array)))


def cast(array: Any, dtype: Any) -> ndarray:
    """`array` itself if it has that type, or if that is None."""
    if dtype is None or (own := dtype_of(array)) is dtype or own == (dtype := as_dtype(dtype)):
        return array
    if dtype == BOOL:
        return array != 0
    is_truncated = is_integral(dtype) and not is_integral(own)  # That is a step, without a slope.
    return apply(operator_named("Cast", dtype), array.detach() if is_truncated else array)


def into(out: Out, result: Any) -> ndarray:
    """`result`, or `out` with its values. A float cannot go into an integer, nor that into a boolean."""
    if out is None:
        return result
    if isinstance(out, Operand) and _rank(dtype_of(result)) > _rank(dtype_of(out)):
        raise DTypeError(
            f"Cannot write a result of {dtype_of(result)} into an array of {dtype_of(out)}. "
            "Convert one with astype()."
        )
    return deliver(result, out)


def as_scalar(value: Any) -> Any:
    """An option that may have come as an array of one element."""
    return value.item() if isinstance(value, Operand) else value  # type: ignore[attr-defined]


def as_shape(sizes: Any, what: str = "shape") -> Shape:
    """One integer or several, as a tuple."""
    if type(sizes) is int:
        return (sizes,)
    if type(sizes) is tuple and {int}.issuperset(map(type, sizes)):
        return sizes
    if isinstance(sizes, Operand):
        sizes = sizes.tolist()  # type: ignore[attr-defined]
    elif isinstance(sizes, list | tuple):
        sizes = list(map(as_scalar, sizes))
    try:
        return coerce(sizes, Shape)
    except ValueError:
        raise DTypeError(f"Expected integers for {what}, but got {sizes!r}.") from None


def axis_of(array: Any, axis: int, extra: int = 0) -> int:
    """`axis` counted from the front, among the array's axes and `extra` new ones."""
    try:
        return normalize_axis(as_shape(axis, "axis")[0], array.ndim + extra)
    except ArgumentError:
        raise numpy.exceptions.AxisError(axis, array.ndim + extra) from None


def axes_of(array: Any, axis: Axes, extra: int = 0) -> Shape:
    """Distinct axes counted from the front, in the order given. None stands for all."""
    if axis is None:
        return tuple(range(array.ndim))
    axes = tuple(axis_of(array, each, extra) for each in as_shape(axis, "axis"))
    return normalize_axes(axes, array.ndim + extra)


def chosen(option: str, name: Any, choices: Any) -> Any:
    """The entry of a table of choices, with an error that lists them."""
    if name not in choices:
        raise ArgumentError(
            f"Expected {option} to be one of {', '.join(map(repr, choices))}, but got {name!r}."
        )
    return choices[name] if isinstance(choices, dict) else name


def _rank(dtype: DType) -> int:
    """Booleans are below integers, and those below floats."""
    return (dtype != BOOL) + (not is_integral(dtype))


def _weak_dtype(number: Any, floats: DType = FLOAT32) -> DType:
    if isinstance(number, bool | numpy.bool_):
        return BOOL
    return INT64 if isinstance(number, int | numbers.Integral) else floats


def _floats_of(values: Sequence[Any]) -> DType:
    """The type for Python's floats beside these arrays. Beside float64 they keep all their digits."""
    is_wide = any(isinstance(value, Operand) and dtype_of(value) == FLOAT64 for value in values)
    return FLOAT64 if is_wide else FLOAT32


def _context_of(values: Sequence[Any]) -> Context | None:
    return next(
        (value._ctx for value in values if isinstance(value, Operand) and value._ctx is not None), None
    )
