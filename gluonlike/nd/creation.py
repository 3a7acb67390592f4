"""Making arrays. They are float32 and on the current context unless told otherwise."""

from typing import Any

import numpy as np

from gluonlike.array.functions import operator_function, operator_with
from gluonlike.array.methods import ArrayMethods
from gluonlike.array.ndarray import NDArray, as_numbers
from gluonlike.array.sparse import creation as sparse
from gluonlike.core import devices
from gluonlike.core.context import Context, current_context
from gluonlike.core.operand import REGISTRY
from gluonlike.core.state import state
from gluonlike.core.types import FLOAT32, as_dtype
from gluonlike.nd.dlpack import copy_from_gpu, is_on_gpu


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A copy of a list, or of an array of any library.

    Only an NDArray or a SciPy sparse matrix keeps its element type by default. What is sparse stays so.
    """
    if sparse.is_scipy_sparse(source_array):
        return sparse.array(source_array, ctx, dtype)
    if not isinstance(source_array, ArrayMethods) and is_on_gpu(source_array):
        return array(copy_from_gpu(source_array), ctx, FLOAT32 if dtype is None else dtype)
    if isinstance(source_array, ArrayMethods):
        source = source_array.as_nd_ndarray()
        copy = source.copy() if dtype is None else source.astype(dtype)
        return copy.as_in_context(ctx or current_context())
    values = np.atleast_1d(as_numbers(source_array))
    default = current_context() if state.trace is None else state.trace.ctx
    return NDArray._from_values(values, FLOAT32 if dtype is None else as_dtype(dtype), ctx or default)


def empty(shape: Any, ctx: Context | None = None, dtype: Any = None, stype: str | None = None) -> Any:
    """An array whose contents are arbitrary."""
    if state.trace is not None or stype not in (None, "default"):
        return zeros(shape, ctx, dtype, stype)
    ctx = ctx or current_context()
    (array_type,) = operator_with(REGISTRY["_zeros"], {"shape": shape, "dtype": dtype}).result_types(())
    return NDArray(devices.empty(array_type, ctx), ctx, array_type)


def zeros(
    shape: Any, ctx: Context | None = None, dtype: Any = None, stype: str | None = None, **options: Any
) -> Any:
    """An array of zeros."""
    if stype is not None:
        return sparse.zeros(stype, shape, ctx, dtype, **options)
    return operator_function("_zeros", NDArray)(shape=shape, ctx=ctx, dtype=dtype, **options)


def ones(shape: Any, ctx: Context | None = None, dtype: Any = None, **options: Any) -> Any:
    """An array of ones."""
    return operator_function("_ones", NDArray)(shape=shape, ctx=ctx, dtype=dtype, **options)


def full(
    shape: Any, val: Any, ctx: Context | None = None, dtype: Any = np.float32, out: Any = None, **options: Any
) -> Any:
    """An array filled with `val`: a number, or an array that is broadcast. `out` keeps its element type."""
    dtype = out.dtype if isinstance(out, ArrayMethods) else dtype
    if isinstance(val, ArrayMethods | list | tuple | np.ndarray) and np.shape(val):
        result = zeros(shape, ctx, dtype, out=out, **options)
        result[:] = val
        return result
    return operator_function("_full", NDArray)(
        shape=shape, value=val, ctx=ctx, dtype=dtype, out=out, **options
    )


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: Any = np.float32,
    **options: Any,
) -> Any:
    """Numbers `step` apart in `[start, stop)`, or in `[0, start)` without `stop`, each `repeat` times."""
    function = operator_function("_arange", NDArray)
    return function(
        start=start,
        stop=stop,
        step=step,
        repeat=repeat,
        infer_range=infer_range,
        ctx=ctx,
        dtype=dtype,
        **options,
    )


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: Any = np.float32,
    **options: Any,
) -> Any:
    """`num` evenly spaced numbers from `start` to `stop`, which is left out without `endpoint`."""
    function = operator_function("_linspace", NDArray)
    return function(start=start, stop=stop, num=num, endpoint=endpoint, ctx=ctx, dtype=dtype, **options)


def eye(N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: Any = None, **options: Any) -> Any:
    """A matrix of `N` rows and `M` (by default `N`) columns, with ones on the `k`-th diagonal."""
    return operator_function("_eye", NDArray)(N=N, M=M, k=k, ctx=ctx, dtype=dtype, **options)
