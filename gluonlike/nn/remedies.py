"""Error context: adds to an operator's error the block in which it arose, and advice on what to do."""

import os
import re
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gluonlike.core.trace import Symbolic
from gluonlike.core.tree import arrays_in
from gluonlike.core.types import ArrayType
from gluonlike.errors import DTypeError, MXNetError, ShapeError, TraceError
from gluonlike.nn.parameter import Parameter

_LIBRARY_FOLDERS = (f"{Path(__file__).parents[1]}{os.sep}", f"{Path(np.__file__).parent}{os.sep}")


def name_block(error: MXNetError, block: str) -> None:
    """Put `block` before the message, unless a block further in has done so."""
    if vars(error).setdefault("block", block) is block and len(error.args) == 1:
        message = str(error)
        if not message.startswith(block):
            error.args = (f"{block}{' ' if message.startswith(('expects', 'got')) else ': '}{message}",)


def point_at_user_code(error: TraceError) -> None:
    """Add the innermost line outside the library to the message, once."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(_LIBRARY_FOLDERS)]
    if own and (place := f'File "{own[-1].filename}", line {own[-1].lineno}') not in str(error):
        error.args = (f"{error}\n  {place}\n    {own[-1].line}".rstrip(),)


def add_remedy(error: MXNetError, title: str, parameters: Mapping[str, Parameter], arguments: Any) -> None:
    """Say what the innermost block was given and what to change, unless it gave advice of its own."""
    message = str(error)
    has_advice = message.startswith((title, "expects", "got")) and re.search(r"\.\s", message)
    if "block" in vars(error) or len(error.args) != 1 or has_advice:
        return
    types = [
        array.type
        for array in arrays_in(arguments)
        if not isinstance(array, Symbolic) or array._value.node.types
    ]
    if types and isinstance(error, ShapeError):
        error.args = (f"{error}\n{_for_shapes(types, parameters)}",)
    elif types and isinstance(error, DTypeError) and (remedy := _for_dtypes(types, parameters)):
        error.args = (f"{error}\n{remedy}",)


def _for_shapes(types: list[ArrayType], parameters: Mapping[str, Parameter]) -> str:
    given = f"The block was given {' and '.join(str(type.shape) for type in types)}"
    if not parameters or not all(parameter._has_shape for parameter in parameters.values()):
        return f"{given}. Reshape or transpose its input to fit, or change its options."
    name, first = next(iter(parameters.items()))
    return (
        f"{given}, and its {name} has shape {first.shape}. Reshape or transpose the input to fit, or build "
        "a new block for it: sizes are fixed by the constructor, a loaded file or the first call."
    )


def _for_dtypes(types: list[ArrayType], parameters: Mapping[str, Parameter]) -> str | None:
    given, own = types[0].dtype, next((parameter.dtype for parameter in parameters.values()), None)
    if own is None or own == given:
        return None
    other_way = f", or cast('{given}') on the block" if types[0].is_float else ""
    return (
        f"The block has {own} parameters and was given {given}. Call astype('{own}') on the input{other_way}."
    )
