"""What a checkpoint holds, and whether it can run."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gluonlike import nd, sym
from gluonlike.core.graph import Value
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, FormatError, MXNetError, ShapeError
from gluonlike.formats.model_files import arrays_path, graph_path, last_epoch, prefix_and_epoch
from gluonlike.formats.npz import is_npz
from gluonlike.formats.symbol_json.reading import count_operators, is_known
from gluonlike.model_zoo.language_model import SavedModel
from gluonlike.nn.saved_arrays import strip_arg_aux
from gluonlike.support.files import settled
from gluonlike.support.messages import first_few, in_python
from gluonlike.symbolic.infer import infer_types
from gluonlike.training.trainer import STATES_FILE
from gluonlike.visualization import weights_of

Shapes: TypeAlias = Mapping[str | None, Shape]
"""By the name of the input. None stands for the first."""


class ArrayFacts(NamedTuple):
    name: str
    type: ArrayType
    is_finite: bool


@dataclass
class Inspection:
    """`obstacle` says why the model cannot run. Without one, `verdict` says how much has been checked."""

    arrays_file: Path | None = None
    graph_file: Path | None = None
    arrays: list[ArrayFacts] = field(default_factory=list)
    operators: Counter[str] = field(default_factory=Counter)
    unknown_operators: list[str] = field(default_factory=list)
    obstacle: str = ""
    verdict: str = ""


def inspect_file(
    path: Path, graph_file: Path | None = None, arrays_file: Path | None = None, shapes: Shapes | None = None
) -> Inspection:
    """Read `path` and the other file of its pair. With the inputs' `shapes`, run the graph on zeros."""
    shapes = shapes or {}
    if path.suffix == ".json":
        if graph_file:
            raise ArgumentError(f"'{path}' is a graph already, so it takes arrays and no second graph.")
        return _inspect_pair(path, arrays_file or _arrays_beside(path), shapes)
    if arrays_file:
        raise ArgumentError(f"'{path}' is no graph (-symbol.json), so it takes no second file of arrays.")
    if zipfile.is_zipfile(path) and not is_npz(path):
        if graph_file or shapes:
            raise ArgumentError(f"'{path}' is an archive, which takes neither a graph nor shapes.")
        return _inspect_archive(path)
    return _inspect_pair(graph_file or _graph_beside(path), path, shapes)


def _with(flag: str) -> str:
    return in_python("", f" with {flag}")


def _arrays_beside(graph_file: Path) -> Path | None:
    prefix = str(graph_file).removesuffix(graph_path(""))
    epoch = last_epoch(prefix)
    return None if epoch is None else Path(arrays_path(prefix, epoch))


def _graph_beside(arrays_file: Path) -> Path | None:
    parts = prefix_and_epoch(arrays_file)
    return path if parts and (path := Path(settled(graph_path(parts[0])))).exists() else None


def _inspect_pair(graph_file: Path | None, arrays_file: Path | None, shapes: Shapes) -> Inspection:
    loaded = nd.load(arrays_file) if arrays_file else {}
    arrays = loaded if isinstance(loaded, dict) else {str(index): each for index, each in enumerate(loaded)}
    found = Inspection(arrays_file, graph_file, list(_facts(arrays)))
    if graph_file is None:
        if shapes:
            raise ArgumentError(
                f"'{arrays_file}' has no graph beside it to run. "
                f"Name its -symbol.json file{_with('--symbol')}."
            )
        found.verdict = "It has no graph, so it runs only with the code that saved it: see load_parameters()."
        return found
    found.operators = count_operators(graph_file)
    found.unknown_operators = sorted(name for name in found.operators if not is_known(name))
    try:
        found.verdict = _try_graph(sym.load(graph_file), strip_arg_aux(arrays), shapes)
    except ShapeError as error:
        found.obstacle = f"the shapes do not fit. {error}"
    except MXNetError as error:
        found.obstacle = str(error)
    return found


def _try_graph(symbol: sym.Symbol, arrays: dict[str, Any], shapes: Shapes) -> str:
    """The verdict. An obstacle is raised."""
    absent = [node for node in symbol._variables() if node.name not in arrays]
    weights = weights_of(symbol)
    missing = [node.name for node in absent if node in weights]
    inputs = [node.name for node in absent if node not in weights]
    if missing:
        raise FormatError(
            f"there are no arrays for {first_few(missing)}. "
            f"Name the graph's own .params file{_with('--params')}."
        )
    if inputs and not shapes:
        return (
            "All its operators and weights are here. "
            f"To run it, give the shape of {first_few(inputs)}{_with('--shape')}."
        )
    given = {name or next(iter(inputs), "data"): shape for name, shape in shapes.items()}
    if unknown := [name for name in given if name not in inputs]:
        raise ArgumentError(f"it has no input {unknown[0]!r}. Its inputs are: {first_few(inputs)}.")
    # Inputs seldom declare their element type, and must match that of the first weights that they meet.
    stored = [arrays[name] for name in symbol.list_inputs() if name in arrays]
    usual = next((array.type.dtype for array in stored if array.type.is_float), None)
    undeclared = [name for name in inputs if usual and not symbol.get_internals()[name].attr("dtype")]
    types = infer_types(
        symbol.get_internals()._outputs,
        {name: array.shape for name, array in arrays.items()} | given,
        {name: array.dtype for name, array in arrays.items()} | dict.fromkeys(undeclared, usual),
    )
    if unshaped := [node.name for node in absent if Value(node) not in types]:
        raise ArgumentError(f"the shape of {first_few(unshaped)} is needed too.")
    zeros = {node.name: nd.zeros(types[Value(node)].shape, dtype=types[Value(node)].dtype) for node in absent}
    outputs = symbol.eval(**{name: arrays[name] for name in symbol.list_inputs() if name in arrays}, **zeros)
    return f"It runs: zeros as input give {', '.join(str(output.type) for output in outputs)}."


def _inspect_archive(path: Path) -> Inspection:
    try:
        states = STATES_FILE.read(path)
    except FormatError:
        saved = SavedModel.load(path)
        model = saved.build()
        model(nd.zeros((1, 1)), model.begin_state(1))
        verdict = (
            f"It runs: a word language model ({saved.architecture.cell}) of {len(saved.vocabulary):,} words."
        )
        return Inspection(path, arrays=list(_facts(saved.weights)), verdict=verdict)
    verdict = "It holds a trainer's states and no model: see Trainer.load_states()."
    return Inspection(path, arrays=list(_facts(states)), verdict=verdict)


def _facts(data: Any, name: str = "") -> Iterator[ArrayFacts]:
    """Those of every array within dicts and lists."""
    if isinstance(data, np.ndarray | nd.NDArray):
        values = data if isinstance(data, np.ndarray) else data.asnumpy()
        yield ArrayFacts(name, ArrayType(values.shape, values.dtype), bool(np.isfinite(values).all()))
    elif isinstance(data, dict | list | tuple):
        for key, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _facts(item, f"{name}.{key}" if name else str(key))
