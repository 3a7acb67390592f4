"""`gluonlike export`."""

import argparse
import importlib.util
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonlike import nd, sym
from gluonlike.cli.images import without_controls
from gluonlike.cli.models import add_weights_option, is_checkpoint, load_model
from gluonlike.core.context import cpu
from gluonlike.core.tree import arrays_in
from gluonlike.core.types import FLOAT32, INT64, Array, ArrayType, as_dtype
from gluonlike.errors import ArgumentError, FormatError, MXNetError
from gluonlike.formats.model_files import arrays_path, graph_path, last_epoch
from gluonlike.model_zoo import get_model_list
from gluonlike.model_zoo.language_model import SavedModel
from gluonlike.model_zoo.pretrained import describe
from gluonlike.model_zoo.pretrained.meta import meta_path, read_meta
from gluonlike.nn.saved_arrays import read_named
from gluonlike.support.checks import import_optional
from gluonlike.support.files import settled
from gluonlike.support.messages import first_few

SUMMARY = "Write a model as an ONNX file, and compare the two in ONNX Runtime."
EXAMPLE = "gluonlike export resnet50_v1b --out resnet.onnx"

_STEPS = 8
"""Of the example for a language model."""


class _Model(NamedTuple):
    net: Any
    example: list[Any]
    """Its arguments."""
    options: dict[str, Any]
    """Of `export_onnx`."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    meaning = "an export's prefix or -symbol.json, a file of train-lm --save, or one of `gluonlike models`"
    add("model", metavar="MODEL", help=meaning)
    add("--out", required=True, metavar="FILE", help="the ONNX file to write")
    add("--overwrite", action="store_true", help="let --out replace an existing file")
    meaning = "an example of an input, such as 1,3,224,224 or tokens=35,1:int32; once for each input"
    add("--shape", action="append", default=[], metavar="[NAME=]SIZES[:TYPE]", help=meaning)
    add("--epoch", type=int, metavar="N", help="which of a prefix's .params files (default: the last)")
    add("--static", action="store_true", help="fix every size at that of the example")
    add_weights_option(parser)


def run(arguments: argparse.Namespace) -> None:
    path = os.path.expanduser(arguments.out)
    if os.path.isdir(path) or not os.path.basename(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise MXNetError(f"--out must name a file in a folder that exists, but got '{path}'.")
    if os.path.exists(settled(path)) and not arguments.overwrite:
        raise MXNetError(f"'{path}' exists. Choose another --out, or add --overwrite.")
    import_optional("onnx", "Export to ONNX")
    net, example, options = _load(arguments)
    net.export_onnx(path, *example, dynamic=not arguments.static, **options)
    print(without_controls(f"Wrote {path}"))
    if importlib.util.find_spec("onnxruntime"):
        _compare(path, net, example)
    else:
        print("It has not been run. To have it compared with the original: pip install onnxruntime")


def _load(arguments: argparse.Namespace) -> _Model:
    name = os.path.expanduser(arguments.model)
    is_file = name.lower() not in get_model_list() and os.path.isfile(name)
    is_language_model = is_file and not name.endswith(graph_path(""))
    is_prefix = is_checkpoint(name) and not is_language_model
    if arguments.epoch is not None and not is_prefix:
        raise ArgumentError(f"--epoch is for the prefix of a checkpoint, which '{name}' is not.")
    if arguments.weights is not None and (is_prefix or is_language_model):
        raise ArgumentError(f"'{name}' has its own weights. Leave out --weights.")
    if is_language_model:
        return _language_model(name, arguments.shape)
    if is_prefix:
        net = _checkpoint(name.removesuffix(graph_path("")), arguments.epoch)
    else:
        net = load_model(name, cpu(), arguments.weights)
    names = getattr(net, "_input_names", ["data"])
    if not arguments.shape and len(names) == 1 and hasattr(net, "preprocess"):
        pixels = np.random.default_rng(0).integers(256, size=(12, 12, 3), dtype=np.uint8)
        example = [net.preprocess(pixels).expand_dims(0)]
    else:
        example = list(map(_example, _types(arguments.shape, names, FLOAT32)))
    return _Model(net, example, {})


def _checkpoint(prefix: str, epoch: int | None) -> Any:
    from gluonlike.compat.onnx import predictor

    symbol = sym.load(graph_path(prefix))
    if epoch is None and (epoch := last_epoch(prefix)) is None:
        example = os.path.basename(arrays_path(prefix, 0))
        raise FormatError(f"'{graph_path(prefix)}' has no weights beside it, such as '{example}'.")
    net = predictor(symbol, read_named(arrays_path(prefix, epoch)))
    return describe(net, *read_meta(prefix)) if os.path.exists(settled(meta_path(prefix))) else net


def _language_model(path: str, shapes: Sequence[str]) -> _Model:
    if path.endswith((".params", ".safetensors")):
        raise ArgumentError(f"'{path}' holds only weights. Give the -symbol.json file that goes with it.")
    saved = SavedModel.load(path)
    (tokens,) = _types(shapes or [f"{_STEPS},1"], ["tokens"], INT64)
    if tokens.ndim != 2:
        raise ArgumentError(f"--shape must be the steps and the batch size, but got {tokens.shape}.")
    net = saved.build()
    state = net.begin_state(tokens.shape[1])
    names = ["hidden", "cell"][: len(state)]
    options = {
        "input_names": ["tokens", *names],
        "output_names": ["scores", *(f"next_{name}" for name in names)],
        "metadata": {"vocabulary": saved.vocabulary.idx_to_token},
    }
    return _Model(net, [_example(tokens), state], options)


def _types(shapes: Sequence[str], names: Sequence[str], usual: np.dtype[Any]) -> list[ArrayType]:
    """The type of each input. Shapes without a name go to the other inputs, in order."""
    parsed = [_parse(text, usual) for text in shapes]
    named = {name: type for name, type in parsed if name}
    unnamed = [type for name, type in parsed if not name]
    if len(parsed) != len(names) or len(named.keys() & set(names)) + len(unnamed) != len(names):
        raise ArgumentError(
            f"Give one --shape, such as --shape {names[0] if names else 'data'}=1,3,224,224, for each of "
            f"the {len(names)} variables without weights: {first_few(names)}."
        )
    return [named.get(name) or unnamed.pop(0) for name in names]


def _parse(text: str, usual: np.dtype[Any]) -> tuple[str, ArrayType]:
    name, _, rest = text.rpartition("=")
    sizes, _, dtype = rest.partition(":")
    if not all(size.strip().isdecimal() and int(size) for size in sizes.split(",")):
        raise ArgumentError(
            f"--shape must have positive sizes between commas, as in 1,3,224,224: got '{text}'."
        )
    return name, ArrayType(tuple(map(int, sizes.split(","))), as_dtype(dtype or usual))


def _example(type: ArrayType) -> nd.NDArray:
    """Values from 0 to 1, or the integers 0 and 1. They are valid as pixels, as indices and as masks."""
    values = np.random.default_rng(0).random(type.shape)
    result: nd.NDArray = nd.array(values if type.is_float else values.round(), dtype=type.dtype)
    return result


def _compare(path: str, net: Any, example: Sequence[Any]) -> None:
    from gluonlike.formats.onnx.runtime import Session

    session = Session(path)
    for kind, shapes in ("Input ", session.inputs), ("Output", session.outputs):
        for name, shape in shapes.items():
            sizes = ", ".join(str(size) if isinstance(size, int) else "any" for size in shape)
            print(without_controls(f"{kind} {name} ({sizes})"))
    theirs = session(*(array.asnumpy() for array in arrays_in(example)))
    ours = [array.asnumpy().astype(float) for array in arrays_in(net(*example))]
    difference = np.max([_largest_difference(*pair) for pair in zip(ours, theirs, strict=True)])
    largest = max(np.abs(array[np.isfinite(array)]).max(initial=0) for array in ours)
    print(f"Largest difference in ONNX Runtime: {difference:.2g}, in outputs up to {largest:.2g}")


def _largest_difference(ours: Array, theirs: Array) -> float:
    if ours.shape != theirs.shape:
        return np.inf
    differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    return float(np.abs(ours[differs] - theirs[differs]).max(initial=0))
