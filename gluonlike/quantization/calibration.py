"""Watching a float model run on sample data, to choose the coding of each activation."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.context import Context
from gluonlike.core.errors import ArgumentError
from gluonlike.core.graph import Node, Value
from gluonlike.core.types import Array
from gluonlike.frontend import nd
from gluonlike.ops.quantized.layers import SIGNED
from gluonlike.ops.quantized.primitives import HIGHEST_CODE, SMALLEST_SCALE
from gluonlike.quantization.histogram import Histogram
from gluonlike.quantization.layers import Layer
from gluonlike.quantization.model import Model
from gluonlike.quantization.options import Options


class Coding(NamedTuple):
    scale: float
    zero_point: int


class Calibration(NamedTuple):
    codings: Mapping[Value, Coding]
    input_means: Mapping[Node, Array]
    """For each layer, from which the bias makes up for the rounding of the weights."""


def calibrate(
    model: Model,
    measured: Collection[Value],
    layers: Mapping[Node, Layer],
    batches: Iterable[Sequence[nd.NDArray]],
    options: Options,
    ctx: Context,
) -> Calibration:
    histograms = {value: Histogram() for value in measured}
    readers: dict[Value, list[Node]] = {}
    for node in layers:
        readers.setdefault(node.inputs[0], []).append(node)
    totals: dict[Node, Array] = dict.fromkeys(layers, 0)
    examples = size = 0

    def visit(value: Value, array: Any) -> None:
        if value not in histograms and value not in readers:
            return
        values = array.asnumpy()
        if not np.isfinite(values).all():
            raise ArgumentError(
                f"Cannot calibrate: {value.node.name!r} gives NaN or infinity in the batch that starts at "
                f"example {examples}. Check the model's weights and the scale of the data."
            )
        if value in histograms:
            histograms[value].add(values)
        for node in readers.get(value, ()) if values.size else ():
            totals[node] = totals[node] + layers[node].input_means(values) * size

    run = model.needed_for([*histograms, *readers]).runner(ctx)
    for inputs in batches:
        size = len(inputs[0])
        run(inputs, visit)
        examples += size
    codings = {value: _choose(histogram, options) for value, histogram in histograms.items()}
    return Calibration(codings, {node: total / examples for node, total in totals.items() if np.ndim(total)})


def _choose(histogram: Histogram, options: Options) -> Coding:
    if options.calib_mode == "entropy":
        limits = histogram.entropy_range(
            lambda low, high: coding_for(low, high, options.quantized_dtype).scale
        )
    elif options.calib_mode == "percentile":
        limits = histogram.percentile_range(options.percentile)
    else:
        limits = histogram.whole_range()
    return coding_for(*limits, options.quantized_dtype)


def coding_for(low: float, high: float, dtype: str) -> Coding:
    """For a range that holds zero. "int8" is symmetric, "uint8" fits any range, and "auto" is by its sign."""
    if low == high:
        high = 1  # Nothing but zeros was seen.
    if dtype == "int8" or (dtype == "auto" and low < 0):
        return Coding(_representable(max(-low, high) / (HIGHEST_CODE - SIGNED)), SIGNED)
    scale = _representable((high - low) / HIGHEST_CODE)
    return Coding(scale, min(round(-low / scale), HIGHEST_CODE))


def _representable(scale: float) -> float:
    return float(np.float32(max(scale, SMALLEST_SCALE)))
