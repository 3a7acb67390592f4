"""Comparing arrays, with tolerances that follow their element types."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike.core.types import FLOAT16, Array, DType, is_bfloat16
from gluonlike.nd import NDArray
from gluonlike.nn.parameter import to_numpy

Tolerance = float | Mapping[DType, float] | None
"""One number, one per element type, or None for the default."""

_FLOATS = [np.dtype(name) for name in ("float16", "float32", "float64")]
_EXACT = {np.dtype(name): 0 for name in ("bool", "int8", "uint8", "int32", "uint32", "int64", "uint64")}


def default_rtols() -> dict[DType, float]:
    """The relative tolerance by element type. Integers and booleans must be equal."""
    return {**dict(zip(_FLOATS, (1e-2, 1e-4, 1e-5), strict=True)), **_EXACT}


def default_atols() -> dict[DType, float]:
    """The absolute tolerance by element type. Integers and booleans must be equal."""
    return {**dict(zip(_FLOATS, (1e-1, 1e-3, 1e-20), strict=True)), **_EXACT}


def default_numeric_eps() -> dict[DType, float]:
    """The step of finite differences, by element type."""
    return dict(zip(_FLOATS, (2**-6, 2**-9, 2**-14), strict=True))


def effective_dtype(dat: Any) -> DType:
    """The element type whose precision `dat` has."""
    dtype: DType = np.dtype(dat.dtype) if hasattr(dat, "dtype") else np.asarray(dat).dtype
    return dtype


def get_tolerance(dat: Any, tol: Tolerance, default_tol: Mapping[DType, float]) -> float:
    """`tol` if it is a number. Else the entry for `dat`'s element type in `tol` or `default_tol`, or 0."""
    if tol is not None and not isinstance(tol, Mapping):
        return tol
    tolerances, dtype = {**default_tol, **(tol or {})}, effective_dtype(dat)
    return tolerances.get(dtype, tolerances.get(FLOAT16, 0) if is_bfloat16(dtype) else 0)


def get_tols(x: Any, y: Any, rtol: Tolerance, atol: Tolerance) -> tuple[float, float]:
    """The relative and the absolute tolerance of the less precise array."""
    return (
        max(get_tolerance(each, rtol, default_rtols()) for each in (x, y)),
        max(get_tolerance(each, atol, default_atols()) for each in (x, y)),
    )


def get_rtol(rtol: float | None = None, dtype: Any = np.float64) -> float:
    """`rtol`, or if it is None the default for `dtype`."""
    return default_rtols()[np.dtype(dtype)] if rtol is None else rtol


def get_atol(atol: float | None = None, dtype: Any = np.float64) -> float:
    """`atol`, or if it is None the default for `dtype`."""
    return default_atols()[np.dtype(dtype)] if atol is None else atol


def get_etol(etol: float | None = None) -> float:
    """The share of elements that may differ: `etol`, or 0 if it is None."""
    return etol or 0


def same(a: Any, b: Any) -> bool:
    """Whether the shapes and the values are equal."""
    return np.array_equal(to_numpy(a), to_numpy(b))


def same_array(array1: NDArray, array2: NDArray) -> bool:
    """Whether the two are views of the same elements."""
    return (array1._storage, array1._offset, array1.type) == (array2._storage, array2._offset, array2.type)


def almost_equal(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    equal_nan: bool = False,
    use_broadcast: bool = True,
) -> bool:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere."""
    a, b = _operands(a, b, use_broadcast)
    return bool(np.allclose(a, b, *get_tols(a, b, rtol, atol), equal_nan=equal_nan))


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: Sequence[int] = (10, 10),
) -> None:
    """Fail unless `almost_equal`, and list the worst elements: as many as `mismatches[0]`."""
    a, b = _operands(a, b, use_broadcast)
    assert_almost_equal_with_err(a, b, rtol, atol, 0, names, equal_nan, mismatches)


def assert_almost_equal_with_err(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    etol: float | None = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    mismatches: Sequence[int] = (10, 10),
) -> None:
    """`assert_almost_equal`, but the fraction `etol` of the elements may differ."""
    a, b = np.broadcast_arrays(to_numpy(a), to_numpy(b))
    rtol, atol = get_tols(a, b, rtol, atol)
    wrong = ~np.isclose(a, b, rtol, atol, equal_nan)
    if wrong.sum() <= get_etol(etol) * wrong.size:
        return
    with np.errstate(all="ignore"):
        excess = np.abs(a.astype(float) - b) / (atol + rtol * np.abs(b.astype(float)))
    places = np.argwhere(wrong)[np.argsort(excess[wrong])[::-1][: mismatches[0]]].tolist()
    lines = [f"  at {at}: {names[0]}={a[*at]}, {names[1]}={b[*at]}" for at in places]
    heading = f"{wrong.sum()} of {wrong.size} elements differ by more than rtol={rtol} and atol={atol}:"
    raise AssertionError("\n".join([heading, *lines]))


def assert_almost_equal_ignore_nan(
    a: Any, b: Any, rtol: Tolerance = None, atol: Tolerance = None, names: Sequence[str] = ("a", "b")
) -> None:
    """`assert_almost_equal`, where neither array has a NaN."""
    a, b = to_numpy(a), to_numpy(b)
    ignored = np.isnan(a) | np.isnan(b)
    assert_almost_equal(np.where(ignored, 0, a), np.where(ignored, 0, b), rtol, atol, names)


def assert_allclose(a: Any, b: Any, rtol: float = 1e-07, atol: float = 0, equal_nan: bool = True) -> None:
    """`assert_almost_equal`, with NumPy's defaults."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def compare_ndarray_tuple(t1: Any, t2: Any, rtol: Tolerance = None, atol: Tolerance = None) -> None:
    """`assert_almost_equal` through nested tuples. None goes with anything."""
    if isinstance(t1, tuple | list) and t2 is not None:
        if len(t1) != len(t2):
            raise AssertionError(f"One has {len(t1)} items and the other {len(t2)}.")
        for first, second in zip(t1, t2, strict=True):
            compare_ndarray_tuple(first, second, rtol, atol)
    elif t1 is not None and t2 is not None:
        assert_almost_equal(t1, t2, rtol, atol)


def _operands(a: Any, b: Any, use_broadcast: bool) -> tuple[Array, Array]:
    a, b = to_numpy(a), to_numpy(b)
    if not use_broadcast and a.shape != b.shape:
        raise AssertionError(f"The shapes {a.shape} and {b.shape} differ.")
    return a, b
