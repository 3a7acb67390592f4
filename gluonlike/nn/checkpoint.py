"""Saving and loading a block's parameters: their keys in the file, and all-or-nothing loading."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from gluonlike.core.types import FLOAT32, is_bfloat16
from gluonlike.errors import ArgumentError, CheckpointError, DTypeError, FormatError, ShapeError
from gluonlike.formats.array_files import write_arrays
from gluonlike.formats.sparse import SparseValues
from gluonlike.nn.parameter import Contexts, Parameter, as_contexts, to_numpy
from gluonlike.support.files import StrPath, settled
from gluonlike.support.messages import first_few, in_python

if TYPE_CHECKING:
    from gluonlike.nn.block import Block


_OWN_WEIGHTS = "Use weights that were saved from this model."


def save(filename: StrPath, parameters: Mapping[str, Parameter], deduplicate: bool = False) -> None:
    """With `deduplicate`, a parameter that has several keys is stored under the first only."""
    if deduplicate:
        first_keys: dict[Parameter, str] = {}
        for key, parameter in parameters.items():
            first_keys.setdefault(parameter, key)
        parameters = {key: parameter for parameter, key in first_keys.items()}
    write_arrays(filename, {key: parameter._values() for key, parameter in parameters.items()})


def load(
    parameters: Mapping[str, Parameter],
    arrays: Mapping[str, Any],
    source: str,
    ctx: Contexts,
    allow_missing: bool,
    ignore_extra: bool,
    cast_dtype: bool,
    dtype_source: str,
) -> None:
    """Give each parameter the array under any of its keys. Nothing changes unless everything fits."""
    if dtype_source not in ("current", "saved"):
        raise ArgumentError(f"dtype_source must be 'current' or 'saved', but got {dtype_source!r}.")
    contexts = None if ctx is None else as_contexts(ctx)
    # A sparse record may claim any shape, so it is not made dense before that is checked.
    found = {
        parameters[key]: array if isinstance(array, SparseValues) else to_numpy(array)
        for key, array in arrays.items()
        if key in parameters
    }
    missing = [key for key, parameter in parameters.items() if parameter not in found]
    if missing and not allow_missing:
        raise CheckpointError(
            f"Parameter {_quoted(missing)} is missing in {source}, "
            f"which holds {_quoted(arrays) or 'nothing'}. "
            + in_python("Pass allow_missing=True to load the rest.", _OWN_WEIGHTS)
        )
    if (extra := [key for key in arrays if key not in parameters]) and not ignore_extra:
        raise CheckpointError(
            f"The model has no parameter {_quoted(extra)}, found in {source}. "
            f"It has {_quoted(parameters) or 'none'}. "
            + in_python("Pass ignore_extra=True to load the rest.", _OWN_WEIGHTS)
        )

    def may_cast(parameter: Parameter, values: Any) -> bool:
        return cast_dtype or (is_bfloat16(values.dtype) and parameter.dtype == FLOAT32)  # That loses nothing.

    for parameter, values in found.items():
        try:
            parameter._check_loadable(values, may_cast(parameter, values))
        except (ShapeError, DTypeError) as error:
            raise CheckpointError(f"Cannot load {source}: {error}") from None
    for parameter, values in found.items():
        parameter._load_init(
            values, contexts, may_cast(parameter, values), dtype_source if cast_dtype else "current"
        )


def _quoted(keys: Iterable[str]) -> str:
    return first_few(map(repr, keys))


def outline_of(root: "Block") -> bytes:
    """MXNet's form, without graphs: each block under its class and its place in a walk from the root."""
    return json.dumps(_entry(root, itertools.count())).encode()


def require_outline(root: "Block", filename: StrPath) -> None:
    """Check that the file was saved from blocks of the same classes, in the same arrangement."""
    with open(settled(filename), "rb") as file:
        try:
            saved = list(_labels(json.load(file)))
        except (ValueError, AttributeError, RecursionError) as error:
            raise FormatError(f"'{os.fspath(filename)}' is not a file from Block.save(): {error}") from None
    own = _labels(_entry(root, itertools.count()))
    for theirs, ours in itertools.zip_longest(saved, own, fillvalue="nothing"):
        if theirs != ours:
            raise CheckpointError(
                f"'{os.fspath(filename)}' has {theirs} where {root._title()} has {ours}. "
                "Build the model as it was built for saving, or use load_parameters()."
            )


def _entry(block: "Block", places: Iterator[int]) -> dict[str, Any]:
    label = f"{type(block).__name__.lower()}{next(places)}"
    children = {child.name: key for key, child in block._children.items()}
    facts = {"orig_name": block.name, "hybridized": False, "children": children}
    for child in block._children.values():
        facts |= _entry(child, places)
    return {label: facts}


def _labels(entries: dict[str, Any]) -> Iterator[str]:
    for label, facts in entries.items():
        if label != "children" and isinstance(facts, dict):
            yield label
            yield from _labels(facts)


def unlisted_parameters(root: "Block", listed: Mapping[str, Parameter]) -> dict[str, Parameter]:
    """Those below `root` that are not `listed`, under keys such as `body.layers.0.weight`."""
    unlisted: dict[str, Parameter] = {}
    known: set[object] = {*listed.values(), *root._walk()}

    def add(key: str, parameter: Parameter) -> None:
        if parameter not in known:
            known.add(parameter)
            while key in listed or key in unlisted:
                key += "_"
            unlisted[key] = parameter

    def search(block: "Block", path: str) -> None:
        for name, held in block._in_containers():
            if isinstance(held, Parameter):
                add(path + name, held)
            elif held not in known and root not in held._walk():  # A block may keep its owner in a list.
                known.update(held._walk())
                for key, parameter in held._collect_params_with_prefix(path + name).items():
                    add(key, parameter)
                search(held, f"{path}{name}.")
        for name, parameter in block._params.items():
            add(path + name.removeprefix(block._params.prefix), parameter)
        for name, child in block._children.items():
            search(child, f"{path}{name}.")

    search(root, "")
    return unlisted
