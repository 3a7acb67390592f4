"""The options of `gluonlike train-lm`, and the run that they describe."""

import argparse
import dataclasses
import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any, cast

from gluonlike import MXNetError, distributed
from gluonlike.cli.devices import add_device_option
from gluonlike.data.text import CorpusSplits, open_splits
from gluonlike.errors import DownloadError
from gluonlike.model_zoo.language_model import (
    CELLS,
    Architecture,
    Recipe,
    SavedModel,
    TrainingRun,
    python_reference_splits,
)

_MEANINGS = {
    "cell": f"one of {', '.join(CELLS)}",
    "embedding_size": "numbers per word",
    "hidden_size": "units per layer",
    "layers": "recurrent layers",
    "dropout": "before, between and after those layers",
    "tied": "share the embedding's weights with the decoder",
    "epochs": "in all, resumed ones included",
    "learning_rate": "of SGD on the mean loss",
    "anneal": "divides the learning rate when validation stalls",
    "clip": "largest joint norm of the gradients",
    "steps": "of backpropagation through time",
    "batch_size": "streams read side by side",
    "min_count": "rarer words become <unk>; 2 for the built-in text",
    "seed": "fixes the first weights, dropout and the sample",
    "dtype": "of the products in training: float32, or bfloat16 on a CPU",
}
_SHORT_FLAGS = {"learning_rate": ["--lr"]}
_PLACEHOLDERS = {str: "NAME", int: "N", float: "X"}
_BUILT_IN_SOURCE = {"data": None, "encoding": "utf8"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", help="a file, a folder, ptb, wikitext-2 or wikitext-103 (default: the Python reference)")
    add("--encoding", metavar="NAME", help="of your own files (default: utf8)")
    add("--save", type=Path, metavar="FILE", help="write the model after each epoch, and on Ctrl-C")
    add("--save-every", type=int, metavar="N", help="also write it every N batches")
    add("--overwrite", action="store_true", help="let --save replace an existing file")
    add("--resume", type=Path, metavar="FILE", help="continue a saved run, and by default save to it")
    add("--tensorboard", type=Path, metavar="FOLDER", help="log losses there, by step and epoch")
    add("--no-progress", action="store_true", help="show no progress bar")
    add_device_option(parser)
    for title, settings in (("model", Architecture), ("training", Recipe)):
        add = parser.add_argument_group(title).add_argument
        # These default to None, so that a resumed run can tell which of them were given.
        for field in dataclasses.fields(settings):
            kind, meaning = type(field.default), _MEANINGS[field.name]
            if kind is bool:
                add(_flag(field.name), action="store_const", const=True, help=meaning)
            else:
                meaning += f" (default: {field.default})"
                flags = [_flag(field.name), *_SHORT_FLAGS.get(field.name, ())]
                add(*flags, type=kind, metavar=_PLACEHOLDERS[kind], help=meaning)


def save_path(arguments: argparse.Namespace) -> Path | None:
    """Where to save, checked now rather than after an epoch of work."""
    path: Path | None = arguments.save or arguments.resume
    if arguments.save_every is not None and (arguments.save_every < 1 or path is None):
        raise MXNetError("--save-every needs a positive number, and a file named by --save.")
    if path is None:
        return None
    if path.exists() and not path.is_file():
        raise MXNetError(f"'{path}' is a folder or a special file. Name a file for the model.")
    is_resumed = arguments.resume is not None and path.resolve() == arguments.resume.resolve()
    if path.exists() and not (is_resumed or arguments.overwrite):
        raise MXNetError(f"'{path}' exists. Continue it with --resume, or replace it with --overwrite.")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise MXNetError(f"Cannot write a model in the folder of '{path}': {error.strerror}.") from None
    return path


def start_run(arguments: argparse.Namespace) -> TrainingRun:
    architecture = Architecture(**_given(arguments, Architecture))
    # Half the words of so small a text occur once, which is too seldom to learn them.
    defaults: dict[str, Any] = {"min_count": 2} if arguments.data is None else {}
    recipe = Recipe(**defaults | _given(arguments, Recipe))
    source = _source(arguments, _BUILT_IN_SOURCE)
    return TrainingRun(
        _open(source),
        architecture,
        recipe,
        arguments.device,
        notes=source,
        across_ranks=distributed.size() > 1,
    )


def resume_run(arguments: argparse.Namespace) -> TrainingRun:
    # Rank 0 wrote the file, so only its machine may have it.
    own = SavedModel.load(arguments.resume) if distributed.is_leader() else None
    saved = cast(SavedModel, distributed.allgather(own)[0])
    if saved.training is None:
        raise MXNetError(f"'{arguments.resume}' was saved without its training state, so it cannot resume.")
    settings = dataclasses.asdict(saved.architecture) | dataclasses.asdict(Recipe(**saved.training["recipe"]))
    for name, value in (_given(arguments, Architecture) | _given(arguments, Recipe)).items():
        if name != "epochs" and value != settings[name]:
            raise MXNetError(
                f"'{arguments.resume}' was trained with {_flag(name)} {settings[name]}, not {value}. "
                f"Leave out {_flag(name)}, or start afresh."
            )
    source = _source(arguments, _BUILT_IN_SOURCE | saved.training["notes"])
    run = TrainingRun.resume(
        saved, _open(source), arguments.device, arguments.epochs, across_ranks=distributed.size() > 1
    )
    run.notes = source
    return run


def _source(arguments: argparse.Namespace, defaults: dict[str, Any]) -> dict[str, Any]:
    """Where the text is, in a form that a later run can use from another folder."""
    source = defaults | {"encoding": arguments.encoding or defaults["encoding"]}
    if arguments.data is not None:
        path = os.path.expanduser(arguments.data)
        source["data"] = os.path.abspath(path) if os.path.exists(path) else arguments.data
    if arguments.save is not None and source["data"] is not None:
        _require_apart(arguments.save, Path(source["data"]))
    return source


def _require_apart(model: Path, data: Path) -> None:
    """Refuse to put the model in place of the text, even with --overwrite."""
    if not (model.exists() and data.exists()):
        return
    # A folder may hold an earlier model beside its texts, and a model is a zip archive.
    texts = (
        [file for file in data.iterdir() if file.is_file() and not zipfile.is_zipfile(file)]
        if data.is_dir()
        else [data]
    )
    if any(model.samefile(text) for text in texts):
        raise MXNetError(f"Saving to '{model}' would destroy the text. Name another file for the model.")


def _open(source: dict[str, Any]) -> CorpusSplits:
    if source["data"] is None:
        return python_reference_splits()
    try:
        return open_splits(source["data"], source["encoding"])
    except DownloadError as error:
        raise DownloadError(f"{error}\n--data also takes a file or a folder of your own.") from None


def _given(arguments: argparse.Namespace, settings: type[Architecture | Recipe]) -> dict[str, Any]:
    values = {field.name: getattr(arguments, field.name) for field in dataclasses.fields(settings)}
    return {name: value for name, value in values.items() if value is not None}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
