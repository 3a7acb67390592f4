"""Clipping gradients, spreading a batch over devices, and the other helpers of `gluon.utils`."""

import itertools
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.array.sparse import stored_values
from gluonlike.compiler.in_place import update_in_place
from gluonlike.core.context import Context, cpu
from gluonlike.core.devices import activated, array_on
from gluonlike.core.numpy_mode import mode, nd_code
from gluonlike.core.state import override, state
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.kernels.backend import backend_for
from gluonlike.nd import NDArray
from gluonlike.nn.hooks import HookHandle as HookHandle
from gluonlike.ops.checks import normalize_axis
from gluonlike.ops.updates import Rescale
from gluonlike.training.downloads import _get_repo_file_url as _get_repo_file_url
from gluonlike.training.downloads import _get_repo_url as _get_repo_url
from gluonlike.training.downloads import check_sha1, download, replace_file
from gluonlike.training.norms import norms

__all__ = ["check_sha1", "clip_global_norm", "download", "replace_file", "split_and_load", "split_data"]

_RESCALE = Rescale()


@nd_code
def clip_global_norm(arrays: Iterable[NDArray], max_norm: float, check_isfinite: bool = True) -> Any:
    """Scale `arrays` in place so that their joint 2-norm is at most `max_norm`, and return it as it was.

    With `check_isfinite` the norm is a number, and one that is not finite gives a warning. Without, it
    is an array of shape (1,), and a GPU is not waited for.
    """
    arrays = list(arrays)
    if not arrays or not max_norm >= 0:
        raise ArgumentError(
            "clip_global_norm expects at least one array and a max_norm of 0 or more, "
            f"but got {len(arrays)} arrays and {max_norm}."
        )
    for array in arrays:
        if not isinstance(array, NDArray):
            raise ArgumentError(
                f"clip_global_norm expects arrays, but got {type(array).__name__}. "
                "Pass [parameter.grad() for parameter in net.collect_params().values()]."
            )
    arrays = list(map(stored_values, arrays))
    dtype = np.promote_types(arrays[0].dtype, np.float32)
    if not check_isfinite and not arrays[0].context.is_host:
        clip = _clip_in_one_program if _fit_one_program(arrays) else _clip_without_waiting
        return clip(arrays, max_norm).astype(dtype)
    norm = (
        float(_clip_in_one_program(arrays, max_norm)) if _fit_one_program(arrays) else _clip(arrays, max_norm)
    )
    if check_isfinite and not math.isfinite(norm):
        warnings.warn("The global norm is nan or inf, so the clipped arrays are undefined.", stacklevel=2)
    if norm > float(np.finfo(dtype).max):
        dtype = np.dtype(np.float64)
    return dtype.type(norm) if check_isfinite else nd.array([norm], arrays[0].context, dtype)


def _distinct(arrays: Sequence[NDArray]) -> list[NDArray]:
    """One for each piece of memory."""
    return list({(array._storage, array._offset, array.size): array for array in arrays}.values())


def _clip(arrays: Sequence[NDArray], max_norm: float) -> float:
    norm = math.hypot(*norms(arrays))
    factor = max_norm / (norm + 1e-8)
    if not factor >= 1:
        distinct = _distinct(arrays)
        update_in_place(_RESCALE, [(array,) for array in distinct], [(factor,)] * len(distinct))
    return norm


def _fit_one_program(arrays: Sequence[NDArray]) -> bool:
    ctx = arrays[0].context
    if ctx.is_host or not state.use_kernels:
        return False
    dtypes = backend_for(ctx).dtypes
    return all(array.context is ctx and array.type.dtype in dtypes and array.size for array in arrays)


def _clip_in_one_program(arrays: Sequence[NDArray], max_norm: float) -> Any:
    from gluonlike.kernels.cuda.clipping import clipping_program

    ctx, distinct = arrays[0].context, _distinct(arrays)
    positions = {id(array): position for position, array in enumerate(arrays)}
    rescaled = tuple([positions[id(array)] for array in distinct])
    limit, norm = nd.array([max_norm], ctx, np.float64), nd.empty(1, ctx, np.float64)
    with activated(ctx):
        program = clipping_program(tuple([array.type for array in arrays]), rescaled, ctx)
        program.run([array._array for array in (*arrays, limit, norm)])
    for array in distinct:
        array._storage.mark_written()
    return norm


def _clip_without_waiting(arrays: Sequence[NDArray], max_norm: float) -> Any:
    ctx = arrays[0].context
    with override(recording=False):
        parts = (array.norm(out_dtype=np.promote_types(array.dtype, np.float32)) for array in arrays)
        norm = nd.concat(*(part.astype(np.float64).as_in_context(ctx) for part in parts), dim=0).norm()
        factor = (max_norm / (norm + 1e-8)).clip(0, 1)
        for array in _distinct(arrays):
            with activated(array.context):
                array._array *= array_on(factor._array, ctx, array.context).reshape(())
            array._storage.mark_written()
        return norm


@nd_code
def split_data(data: Any, num_slice: int, batch_axis: int = 0, even_split: bool = True) -> list[Any]:
    """Cut `data` into `num_slice` parts along `batch_axis`.

    Without `even_split`, the first parts may be one longer than the last.
    """
    if num_slice < 1:
        raise ArgumentError(f"split_data expects at least one slice, but got {num_slice}.")
    axis = normalize_axis(batch_axis, data.ndim)
    size, extra = divmod(data.shape[axis], num_slice)
    if extra and even_split:
        raise ShapeError(
            f"Cannot split shape {data.shape} into {num_slice} equal parts along axis {batch_axis}. "
            f"Use a batch size that is a multiple of {num_slice}, or pass even_split=False."
        )
    bounds = [part * size + min(part, extra) for part in range(num_slice + 1)]
    before = (slice(None),) * axis
    return [data[(*before, slice(start, stop))] for start, stop in itertools.pairwise(bounds)]


@nd_code
def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """`split_data` into one part per context, each on its context.

    NumPy data becomes float32, or in NumPy mode keeps its type.
    """
    if not ctx_list:
        raise ArgumentError("split_and_load expects at least one context.")
    if not isinstance(data, NDArray):
        dtype = data.dtype if mode.is_suspended and isinstance(data, np.ndarray) else None
        data = nd.array(data, ctx_list[0] if ctx_list[0].is_host else cpu(), dtype)
    parts = [data] if len(ctx_list) == 1 else split_data(data, len(ctx_list), batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list, strict=True)]


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether there are axes, and each has a size. 0 stands for a size that is yet to be inferred."""
    return shape is not None and len(shape) > 0 and all(size > 0 for size in shape)


def _indent(s_: str, numSpaces: int) -> str:
    """`s_` with all lines but the first moved right. Other packages' `__repr__` methods import this."""
    return s_.replace("\n", "\n" + " " * numSpaces)
