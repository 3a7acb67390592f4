"""`mx.onnx`: export of a symbol and its parameters to ONNX."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike import sym
from gluonlike.compiler.control_flow.operators import uses
from gluonlike.core.graph import Graph
from gluonlike.core.types import ArrayType, as_dtype
from gluonlike.errors import ArgumentError
from gluonlike.nn import SymbolBlock
from gluonlike.nn.hybrid.onnx_export import export_block, placeholder
from gluonlike.nn.hybrid.tracing import Call
from gluonlike.nn.saved_arrays import read_named, strip_arg_aux
from gluonlike.ops.legacy.loss_heads import Head
from gluonlike.support.files import StrPath
from gluonlike.support.messages import first_few

__all__ = ["export_model"]


def export_model(
    sym: sym.Symbol | StrPath,
    params: Mapping[str, Any] | Sequence[Mapping[str, Any]] | StrPath,
    in_shapes: Sequence[Sequence[int]] | None = None,
    in_types: Any = np.float32,
    onnx_file_path: StrPath = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Sequence[Sequence[int | None]] | None = None,
    run_shape_inference: bool = False,
    input_type: Any = None,
    input_shape: Sequence[Sequence[int]] | None = None,
) -> StrPath:
    """Write a model as an ONNX file, and return `onnx_file_path`.

    `sym` is a symbol or its JSON file. `params` is a `.params` file, a dict, or the pair of dicts for
    arguments and auxiliary states. The variables that it lacks, other than labels, are the inputs:
    `in_shapes` has a shape for each, and `in_types` one element type for each or for all. `input_shape` and
    `input_type` are their older names.

    With `dynamic`, sizes stay dynamic where the graph allows, or just where `dynamic_input_shapes` has None.
    `run_shape_inference` stores the shapes of intermediate values too.
    """
    if dynamic_input_shapes is not None and not dynamic:
        raise ArgumentError("dynamic_input_shapes has an effect only with dynamic=True.")
    block = predictor(symbol := _symbol_of(sym), _arrays_of(params))
    names, shapes = block._input_names, in_shapes if input_shape is None else input_shape
    dtypes = in_types if input_type is None else input_type
    dtypes = dtypes if isinstance(dtypes, list | tuple) else [dtypes] * len(names)
    if shapes is None or not len(shapes) == len(dtypes) == len(names) or not all(map(_is_shape, shapes)):
        raise ArgumentError(
            f"in_shapes and in_types must have one entry for each variable that params lacks "
            f"({first_few(names)}), as in [(1, 3, 224, 224)], but got {shapes!r} and {len(dtypes)} types."
        )
    types = [ArrayType(tuple(map(int, each)), as_dtype(t)) for each, t in zip(shapes, dtypes, strict=True)]
    outputs = symbol.list_outputs()
    export_block(
        block,
        onnx_file_path,
        Call(tuple(map(placeholder, types)), {}),
        None,
        dynamic=bool(dynamic) if dynamic_input_shapes is None else dynamic_input_shapes,
        output_names=outputs if len({*names, *outputs}) == len(names) + len(outputs) else None,
        infers_shapes=run_shape_inference,
    )
    if verbose:
        print(f"Wrote {os.fspath(onnx_file_path)}: from {', '.join(names)} to {', '.join(outputs)}.")
    return onnx_file_path


def predictor(symbol: sym.Symbol, arrays: Mapping[str, Any]) -> SymbolBlock:
    """A block whose inputs are the variables that `arrays` lacks, but for the labels of loss heads."""
    arrays, variables = strip_arg_aux(arrays), dict.fromkeys(symbol.list_inputs())
    roles = list(uses(Graph([], symbol._outputs)))
    labels = {node.name for node, op, role in roles if isinstance(op, Head) and role == "label"}
    labels -= {node.name for node, op, role in roles if not (isinstance(op, Head) and role == "label")}
    inputs = [name for name in variables if name not in arrays and name not in labels]
    block = SymbolBlock(symbol, [sym.var(name) for name in inputs])
    weights = {name: arrays[name] for name in variables if name in arrays and name not in labels}
    block.params.load_dict(weights, allow_missing=True, cast_dtype=True, dtype_source="saved")
    for name in labels:  # No prediction reads them.
        block.params[name].initialize("zeros")
    return block


def _symbol_of(given: sym.Symbol | StrPath) -> sym.Symbol:
    if not isinstance(given, sym.Symbol | str | os.PathLike):
        raise ArgumentError(
            f"sym must be a symbol or its JSON file, but got a {type(given).__name__}. A block has a "
            "method export_onnx."
        )
    return given if isinstance(given, sym.Symbol) else sym.load(given)


def _arrays_of(params: Any) -> Mapping[str, Any]:
    if isinstance(params, str | os.PathLike):
        return read_named(params)
    parts = params if isinstance(params, list | tuple) else [params]
    if not all(isinstance(part, Mapping) for part in parts):
        raise ArgumentError(f"params must be a file, a dict of arrays or two dicts, but got {params!r:.60}.")
    return {name: array for part in parts for name, array in part.items()}


def _is_shape(sizes: Any) -> bool:
    return isinstance(sizes, list | tuple) and all(isinstance(n, int | np.integer) and n > 0 for n in sizes)
