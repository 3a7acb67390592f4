"""The `-model.json` of `Block.save`: which blocks a model is made of."""

import itertools
import json
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gluonlike.core.files import StrPath, settled
from gluonlike.errors import CheckpointError, FormatError

if TYPE_CHECKING:
    from gluonlike.nn.block import Block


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
