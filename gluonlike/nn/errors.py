"""How an error learns where in a model it arose."""

import os
import traceback
from pathlib import Path

import numpy as np

from gluonlike.errors import MXNetError, TraceError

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
