"""`PREFIX-meta.json`: the class names and the preprocessing of an exported model."""

import dataclasses
import json
import os
from collections.abc import Sequence
from pathlib import Path

from gluonlike.errors import ArgumentError, FormatError
from gluonlike.model_zoo.pretrained.preprocessing import Preprocessing
from gluonlike.support.files import StrPath, atomic_write, settled

_FORMAT, _VERSION = "gluonlike-meta", 1


def write_meta(prefix: StrPath, classes: Sequence[str], preprocess: Preprocessing) -> str:
    """Write `prefix-meta.json`, to go with the files of `export(prefix)`, and return its name."""
    if not isinstance(preprocess, Preprocessing):
        raise ArgumentError(f"preprocess must be a Preprocessing, but got {preprocess!r}.")
    content = {
        "format": _FORMAT,
        "version": _VERSION,
        "preprocessing": dataclasses.asdict(preprocess),
        "classes": _names(classes),
    }
    with atomic_write(meta_path(prefix)) as file:
        file.write(f"{json.dumps(content, indent=1)}\n".encode())
    return meta_path(prefix)


def read_meta(prefix: StrPath) -> tuple[list[str], Preprocessing]:
    """The `classes` and the `preprocess` that `write_meta` was given."""
    path = meta_path(prefix)
    try:
        content = json.loads(Path(settled(path)).read_bytes())
        if not isinstance(content, dict) or content.get("format") != _FORMAT:
            raise FormatError("write_meta did not write it.")
        if content["version"] != _VERSION:
            raise FormatError(f"it has version {content['version']!r}, which needs a newer gluonlike.")
        return _names(content["classes"]), Preprocessing(**content["preprocessing"])
    except FileNotFoundError:
        raise FormatError(
            f"There is no '{path}' to give the model's class names and preprocessing. "
            "Write it with gluonlike.model_zoo.pretrained.write_meta(prefix, classes, preprocess)."
        ) from None
    except KeyError as error:
        raise FormatError(f"Cannot read '{path}': it lacks {error}.") from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise FormatError(f"Cannot read '{path}': {error}") from None


def meta_path(prefix: StrPath) -> str:
    return f"{os.fspath(prefix)}-meta.json"


def _names(classes: Sequence[str]) -> list[str]:
    if not (isinstance(classes, list | tuple) and classes and all(isinstance(name, str) for name in classes)):
        raise ArgumentError(f"classes must be a list of names, but got {classes!r:.60}.")
    return list(classes)
