"""MXNet's functions for quantizing a block or a checkpoint."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gluonlike import nd
from gluonlike.core.context import Context, cpu
from gluonlike.core.graph import ancestors
from gluonlike.core.types import INT8
from gluonlike.errors import ArgumentError
from gluonlike.nn import HybridBlock, SymbolBlock
from gluonlike.quantization.batches import Batches, provided_names
from gluonlike.quantization.blocks import block_of, count_inputs, model_of
from gluonlike.quantization.calibration import Calibration, calibrate
from gluonlike.quantization.expectations import expected_inputs
from gluonlike.quantization.folding import fold
from gluonlike.quantization.model import Model, untyped
from gluonlike.quantization.options import Options
from gluonlike.quantization.rewriting import Rewriter
from gluonlike.quantization.selection import LayerSelection, excluded_names
from gluonlike.support.checks import as_strings
from gluonlike.sym import Symbol
from gluonlike.symbolic.open_sizes import with_open_sizes_tied

_HOST = cpu()
_PERCENTILE = 99.999

Arrays = dict[str, nd.NDArray]


def quantize_net(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    exclude_layers: Iterable[str] | None = None,
    exclude_layers_match: Iterable[str] | None = None,
    exclude_operators: Iterable[str] | None = None,
    calib_data: Any = None,
    data_shapes: Sequence[Any] | None = None,
    calib_mode: str = "none",
    num_calib_examples: int | None = None,
    ctx: Context = _HOST,
    logger: logging.Logger | None = None,
    *,
    quantize_granularity: str = "channel-wise",
    percentile: float = _PERCENTILE,
) -> SymbolBlock:
    """A hybridized block on `ctx` that predicts as `network` does, with 8-bit weights and activations.

    `calib_mode` chooses each activation's range from `calib_data`: all that was seen ("naive"), the
    `percentile` of the magnitudes ("percentile"), or what loses the least information ("entropy"). A range
    is widened where clipping would change a layer's output more than coarser steps. With "none", each
    layer measures its own input as it runs. The inputs' shapes come from `calib_data`, from `data_shapes`,
    or from the latest hybridized call.

    Layers stay in float if they are named in `exclude_layers`, match a regular expression in
    `exclude_layers_match`, or are one of the `exclude_operators`. `quantize_mode="smart"` also leaves
    embedding tables alone, since quantizing those saves space but no time.
    """
    options = Options(calib_mode, quantized_dtype, quantize_mode, quantize_granularity, percentile)
    known_count, zeros = count_inputs(network), _zeros_for(data_shapes, ctx) if data_shapes else None
    count = len(zeros or ()) or known_count or len(provided_names(calib_data)) or 1
    batches = _batches(calib_data, count, num_calib_examples, ctx, options)
    model, interface = model_of(network, batches.first if batches else zeros)
    excluded = excluded_names(model.graph.nodes, exclude_layers, exclude_layers_match, exclude_operators)
    return block_of(_quantize(model, excluded, batches, options, ctx, logger), interface, ctx)


def quantize_net_v2(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    quantize_granularity: str = "channel-wise",
    exclude_layers: Iterable[str] | None = None,
    exclude_layers_match: Iterable[str] | None = None,
    exclude_operators: Iterable[str] | None = None,
    calib_data: Any = None,
    data_shapes: Sequence[Any] | None = None,
    calib_mode: str = "none",
    num_calib_examples: int | None = None,
    ctx: Context = _HOST,
    LayerOutputCollector: None = None,
    logger: logging.Logger | None = None,
    *,
    percentile: float = _PERCENTILE,
) -> SymbolBlock:
    """`quantize_net`, with `quantize_granularity` as the fourth argument."""
    if LayerOutputCollector is not None:
        raise ArgumentError("A LayerOutputCollector is not supported. Choose ranges with calib_mode instead.")
    return quantize_net(
        network,
        quantized_dtype,
        quantize_mode,
        exclude_layers,
        exclude_layers_match,
        exclude_operators,
        calib_data,
        data_shapes,
        calib_mode,
        num_calib_examples,
        ctx,
        logger,
        quantize_granularity=quantize_granularity,
        percentile=percentile,
    )


def quantize_model(
    sym: Symbol,
    arg_params: Mapping[str, nd.NDArray],
    aux_params: Mapping[str, nd.NDArray],
    data_names: Sequence[str] = ("data",),
    label_names: Sequence[str] | None = ("softmax_label",),
    ctx: Context = _HOST,
    excluded_sym_names: Iterable[str] | None = None,
    excluded_op_names: Iterable[str] | None = None,
    calib_mode: str = "entropy",
    calib_data: Any = None,
    num_calib_examples: int | None = None,
    quantized_dtype: str = "auto",
    quantize_mode: str = "smart",
    quantize_granularity: str = "channel-wise",
    logger: logging.Logger | None = None,
    *,
    percentile: float = _PERCENTILE,
) -> tuple[Symbol, Arrays, Arrays]:
    """`quantize_net` for a checkpoint: the quantized symbol, its arguments and its auxiliary states."""
    options = Options(calib_mode, quantized_dtype, quantize_mode, quantize_granularity, percentile)
    data_names, outputs = as_strings(data_names), with_open_sizes_tied(sym._outputs)
    variables = {node.name: node for node in ancestors(value.node for value in outputs) if node.op is None}
    arrays = {name: array.asnumpy() for name, array in {**arg_params, **aux_params}.items()}
    if unknown := [name for name in data_names if name not in variables]:
        raise ArgumentError(
            f"The symbol has no input {unknown[0]!r}. Its first variable is {next(iter(variables), None)!r}."
        )
    missing = [name for name in variables if name not in (*arrays, *data_names, *as_strings(label_names))]
    if missing and calib_mode != "none":
        raise ArgumentError(
            f"There is no array for {', '.join(map(repr, missing))}. "
            "List inputs in data_names and labels in label_names."
        )
    model = untyped([variables[name] for name in data_names], outputs, arrays)
    excluded = excluded_names(model.graph.nodes, excluded_sym_names, None, excluded_op_names)
    batches = _batches(calib_data, len(data_names), num_calib_examples, ctx, options, data_names)
    quantized = _quantize(model, excluded, batches, options, ctx, logger)
    symbol = Symbol.from_values(quantized.outputs)
    results = {node.name: nd.array(values, _HOST, values.dtype) for node, values in quantized.arrays.items()}
    states = {name: results.pop(name) for name in symbol.list_auxiliary_states() if name in results}
    return symbol, results, states


def _quantize(
    model: Model,
    excluded: frozenset[str],
    batches: Batches | None,
    options: Options,
    ctx: Context,
    logger: logging.Logger | None,
) -> Model:
    original, model = model, fold(model, excluded)
    selection = LayerSelection(model, excluded, options.calib_mode != "none")
    if batches and selection.quantized:
        calibration = calibrate(model, selection, batches, options, ctx)
    else:
        means = expected_inputs(original)
        calibration = Calibration(
            {}, {node: means[node.name] for node in selection.layers if node.name in means}
        )
    quantized = Rewriter(model, selection, calibration, options).run()
    count = sum(array.dtype == INT8 for array in quantized.arrays.values())
    if not count:
        raise ArgumentError(
            "There is nothing to quantize: the model has no float32 convolution, dense or recurrent layer "
            "that is not excluded."
        )
    if logger:
        logger.info(
            "Quantized %d arrays of weights, and calibrated %d activations.",
            count,
            len(calibration.quant_params),
        )
    return quantized


def _batches(
    data: Any, inputs: int, limit: int | None, ctx: Context, options: Options, names: Sequence[str] = ()
) -> Batches | None:
    if data is None and options.calib_mode != "none":
        raise ArgumentError(
            f"calib_mode={options.calib_mode!r} needs calib_data. Pass some batches, or use 'none'."
        )
    return None if data is None else Batches(data, inputs, limit, ctx, "calibration", names)


def _zeros_for(data_shapes: Sequence[Any], ctx: Context) -> list[nd.NDArray]:
    """For one or several of: a `DataDesc`, a pair of a name and a shape, or a shape."""
    descriptions = [data_shapes] if isinstance(data_shapes[0], str | int) else data_shapes
    return [
        nd.zeros(each[1] if isinstance(each[0], str) else each, ctx, getattr(each, "dtype", "float32"))
        for each in descriptions
    ]
