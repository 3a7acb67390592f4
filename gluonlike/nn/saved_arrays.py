"""Reading the named arrays of a parameter file."""

import os
from collections.abc import Mapping
from typing import Any

from gluonlike.core.types import Array
from gluonlike.errors import CheckpointError
from gluonlike.formats.array_files import read_arrays
from gluonlike.support.files import StrPath
from gluonlike.support.messages import in_python


def read_named(filename: StrPath) -> dict[str, Array]:
    arrays = read_arrays(filename)
    if isinstance(arrays, dict):
        return arrays
    if arrays:
        raise CheckpointError(
            f"'{os.fspath(filename)}' holds arrays without names, so it is no checkpoint. "
            + in_python("Use nd.load().", "Use a model's .params file.")
        )
    return {}


def strip_arg_aux(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the `arg:` and `aux:` that `export` puts before names."""
    return {key[4:] if key.startswith(("arg:", "aux:")) else key: array for key, array in arrays.items()}
