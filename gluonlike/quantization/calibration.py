"""Calibration: running the float model on sample data to choose each activation's scale and zero point."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.context import Context
from gluonlike.core.graph import Node, Value
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError
from gluonlike.quantization.batches import Batches
from gluonlike.quantization.histogram import Histogram
from gluonlike.quantization.model import Model
from gluonlike.quantization.options import Options
from gluonlike.quantization.scales import QuantParams, quant_params_for
from gluonlike.quantization.selection import LayerSelection
from gluonlike.quantization.verification import verify

_WIDENINGS = 0, 0.5, 1
"""How far each candidate goes from the mode's range to the whole one, in the logarithm."""


class Calibration(NamedTuple):
    quant_params: Mapping[Value, QuantParams] = {}
    input_means: Mapping[Node, Array] = {}
    """For each layer, from which the bias makes up for the rounding of the weights."""
    input_errors: Mapping[Node, Array] = {}
    """The mean of each input channel's quantization error, which bias correction removes."""


def calibrate(
    model: Model, selection: LayerSelection, batches: Batches, options: Options, ctx: Context
) -> Calibration:
    histograms, layers = {value: Histogram() for value in selection.measured}, selection.layers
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
    candidates = {value: _candidates(histogram, options) for value, histogram in histograms.items()}
    quant_params, input_errors = verify(model, selection, candidates, batches.sample, ctx)
    input_means = {node: total / examples for node, total in totals.items() if np.ndim(total)}
    return Calibration(quant_params, input_means, input_errors)


def _candidates(histogram: Histogram, options: Options) -> list[QuantParams]:
    """The scale and zero point that the mode asks for, and then those of wider ranges."""
    whole = limits = histogram.whole_range()
    if options.calib_mode == "entropy":
        limits = histogram.entropy_range(
            lambda low, high: quant_params_for(low, high, options.quantized_dtype).scale
        )
    elif options.calib_mode == "percentile":
        limits = histogram.percentile_range(options.percentile)
    ranges = (
        [end * (extreme / end) ** share if end else 0.0 for end, extreme in zip(limits, whole, strict=True)]
        for share in _WIDENINGS
    )
    return list(dict.fromkeys(quant_params_for(low, high, options.quantized_dtype) for low, high in ranges))
