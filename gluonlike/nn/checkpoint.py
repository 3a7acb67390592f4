"""Saving parameters under keys, and loading them all or not at all."""

from collections.abc import Iterable, Mapping
from typing import Any

from gluonlike.core.files import StrPath
from gluonlike.core.messages import first_few, in_python
from gluonlike.errors import ArgumentError, CheckpointError, DTypeError, ShapeError
from gluonlike.formats.array_files import write_arrays
from gluonlike.formats.sparse import SparseValues
from gluonlike.nn.parameter import Parameter
from gluonlike.nn.placement import Contexts, as_contexts, to_numpy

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
    for parameter, values in found.items():
        try:
            parameter._check_loadable(values, cast_dtype)
        except (ShapeError, DTypeError) as error:
            raise CheckpointError(f"Cannot load {source}: {error}") from None
    for parameter, values in found.items():
        parameter._load_init(values, contexts, cast_dtype, dtype_source)


def _quoted(keys: Iterable[str]) -> str:
    return first_few(map(repr, keys))
