"""From a file's bytes to its JSON document."""

import json
import os
from typing import Any, BinaryIO

from gluonlike.errors import FormatError
from gluonlike.formats.lookalikes import HEAD_SIZE, lookalike_fault, visible_start
from gluonlike.formats.safetensors import is_safetensors
from gluonlike.formats.symbol_json import limits


def read_text(file: BinaryIO) -> bytes:
    """All of a file, unless its start or its size shows that it is no graph."""
    head = file.read(HEAD_SIZE)
    _check_start(head)
    limits.check_length(os.fstat(file.fileno()).st_size)
    return head + file.read()


def parse(text: str | bytes) -> dict[str, Any]:
    """The document, which has a list of nodes."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"Expected JSON text, but got {type(text).__name__}.")
    head = text[:HEAD_SIZE]
    _check_start(head.encode(errors="replace") if isinstance(head, str) else head)
    limits.check_length(len(text))
    try:
        document = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text, strict=False)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"it is not JSON, or is cut short ({error})") from None
    if not isinstance(document, dict) or not isinstance(document.get("nodes"), list):
        raise FormatError("it is JSON, but has no list of nodes")
    return document


def _check_start(head: bytes) -> None:
    if head.startswith(b"\x12\x01") or is_safetensors(head):
        raise FormatError("it holds arrays. Pass the -symbol.json file")
    if fault := lookalike_fault(head if len(head) >= HEAD_SIZE else visible_start(head)):
        raise FormatError(fault)
    # A zero byte or a byte-order mark begins UTF-16, which the parser takes too.
    if visible_start(head)[:1] not in b"{[\0\xff\xfe":
        raise FormatError(f"it is not JSON (it starts with {head[:16]!r})")
