"""MXNet's quantize and dequantize operators, which pass an array together with its float range.

Zero is always 0, and the largest magnitude in the range is the type's highest value, so uint8 cuts negative
values off. Quantized models use `primitives.py` instead.
"""

from typing import Any, Literal

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.types import FLOAT32, INT8, INT32, UINT8, Array, ArrayType, DType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.quantized.primitives import require_dtype

_BOUND = ArrayType((1,))
_HALF_STEP = 0.5
"""In MXNet `quantize_v2` and `dequantize` put the end of the range this far beyond the highest value."""


class Ranged(Op):
    def output_names(self) -> tuple[str, ...]:
        return "output0", "output1", "output2"


class Quantize(Ranged, name="_contrib_quantize"):
    """`data` in 8 bits for the range from `min_range` to `max_range`, and the ends of the result's range."""

    inputs = ("data", "min_range", "max_range")
    out_type: Literal["int8", "uint8"] = "uint8"

    def infer(self, data: ArrayType, *bounds: ArrayType) -> list[ArrayType]:
        _check(data, [FLOAT32], *bounds)
        return [ArrayType(data.shape, np.dtype(self.out_type)), _BOUND, _BOUND]

    def forward(self, xp: Any, data: Array, low: Array, high: Array) -> list[Array]:
        return _quantized(xp, data, low.ravel(), high.ravel(), np.dtype(self.out_type), 0)


class Calibrated(Ranged):
    out_type: Literal["auto", "int8", "uint8"] = "int8"
    min_calib_range: float | None = None
    max_calib_range: float | None = None

    def _result_types(self, data: ArrayType) -> list[ArrayType]:
        if (self.min_calib_range is None) != (self.max_calib_range is None):
            raise ArgumentError("expects both min_calib_range and max_calib_range, or neither.")
        return [ArrayType(data.shape, self._dtype), _BOUND, _BOUND]

    @property
    def is_unsigned(self) -> bool:
        is_never_negative = self.min_calib_range is not None and self.min_calib_range >= 0
        return self.out_type == "uint8" or (self.out_type == "auto" and is_never_negative)

    @property
    def _dtype(self) -> DType:
        return UINT8 if self.is_unsigned else INT8

    def _convert(self, xp: Any, values: Array, extra: float) -> list[Array]:
        if self.min_calib_range is not None:
            low, high = (xp.full(1, bound, FLOAT32) for bound in (self.min_calib_range, self.max_calib_range))
        elif values.size:
            low, high = values.min().reshape(1), values.max().reshape(1)
        else:
            low = high = xp.zeros(1, FLOAT32)
        return _quantized(xp, values, low, high, self._dtype, extra)


class QuantizeV2(Calibrated, name="_contrib_quantize_v2"):
    """`quantize` for the calibrated range, or else the data's own.

    "auto" is uint8 if the calibrated range has no negative values, and otherwise int8.
    """

    def infer(self, data: ArrayType) -> list[ArrayType]:
        _check(data, [FLOAT32])
        return self._result_types(data)

    def forward(self, xp: Any, data: Array) -> list[Array]:
        return self._convert(xp, data, _HALF_STEP)


class Requantize(Calibrated, name="_contrib_requantize"):
    """int32 `data` in 8 bits, for the calibrated range or else that of the values that it stands for."""

    inputs = ("data", "min_range", "max_range")

    def infer(self, data: ArrayType, *bounds: ArrayType) -> list[ArrayType]:
        _check(data, [INT32], *bounds)
        return self._result_types(data)

    def forward(self, xp: Any, data: Array, low: Array, high: Array) -> list[Array]:
        return self._convert(xp, _values(xp, data, low.ravel(), high.ravel()), 0)


class Dequantize(Op, name="_contrib_dequantize"):
    """The float32 values that 8-bit `data` stands for in the range from `min_range` to `max_range`."""

    inputs = ("data", "min_range", "max_range")
    out_type: Literal["float32"] = "float32"

    def infer(self, data: ArrayType, *bounds: ArrayType) -> ArrayType:
        _check(data, [INT8, UINT8], *bounds)
        return ArrayType(data.shape)

    def forward(self, xp: Any, data: Array, low: Array, high: Array) -> Array:
        return _values(xp, data, low.ravel(), high.ravel())


def _check(data: ArrayType, dtypes: list[DType], *bounds: ArrayType) -> None:
    require_dtype("data", data, *dtypes)
    for bound in bounds:
        require_dtype("its range", bound, FLOAT32)
        if bound.size != 1:
            raise ShapeError(f"expects one number for each end of the range, but got shape {bound.shape}.")


def _quantized(xp: Any, values: Array, low: Array, high: Array, dtype: DType, extra: float) -> list[Array]:
    limits, peak = np.iinfo(dtype), xp.maximum(abs(low), abs(high))
    steps = xp.minimum(xp.maximum(xp.rint(values * ((limits.max + extra) / peak)), limits.min), limits.max)
    return [
        xp.where(xp.isnan(steps), 0, steps).astype(dtype),
        *((-peak, peak) if dtype == INT8 else (low, high)),
    ]


def _values(xp: Any, data: Array, low: Array, high: Array) -> Array:
    return data.astype(FLOAT32) * (xp.maximum(abs(low), abs(high)) / (np.iinfo(data.dtype).max + _HALF_STEP))
