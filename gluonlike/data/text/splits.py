"""Finding the training, validation and test text behind one name or path."""

import errno
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from gluonlike.data.text.corpus import CorpusDataset
from gluonlike.data.text.published import PennTreebank, PublishedCorpus, WikiText2, WikiText103
from gluonlike.data.text.tokens import EOS_TOKEN
from gluonlike.errors import ArgumentError, FormatError
from gluonlike.support.files import StrPath

_PUBLISHED: dict[str, type[PublishedCorpus]] = {
    corpus.folder_name: corpus for corpus in (PennTreebank, WikiText2, WikiText103)
}

_SPLIT_OF_WORD = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val", "dev"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
}


class CorpusSplits(NamedTuple):
    """Flattened corpora with `<eos>` after each line. Only a folder can lack the test text."""

    train: CorpusDataset
    valid: CorpusDataset
    test: CorpusDataset | None


def open_splits(
    source: StrPath, encoding: str = "utf8", fractions: tuple[float, float, float] = (0.9, 0.05, 0.05)
) -> CorpusSplits:
    """Read a file, a folder, or one of "ptb", "wikitext-2" and "wikitext-103".

    A file is split by `fractions`. A folder holds files with train, valid and test in their names. A path
    that exists wins over a published corpus of the same name. `encoding` is that of your own files.
    """

    def read(file: Path) -> CorpusDataset:
        return CorpusDataset(file, encoding, flatten=True, eos=EOS_TOKEN)

    if source == "":
        raise ArgumentError("The path of the text is empty. Name a file or a folder.")
    path = Path(os.path.expanduser(source))
    if path.is_dir():
        files = _find_split_files(path)
        test = read(files["test"]) if "test" in files else None
        return CorpusSplits(read(files["train"]), read(files["valid"]), test)
    if path.exists():
        if len(fractions) != 3:
            raise ArgumentError(f"fractions must be those of train, valid and test, but got {fractions}.")
        return CorpusSplits(*read(path).split(*fractions))
    if isinstance(source, str) and (published := _PUBLISHED.get(source.lower())):
        return CorpusSplits(*map(published.read_segment, ("train", "valid", "test")))
    raise FileNotFoundError(
        errno.ENOENT, f"Not a file, a folder or a known corpus ({', '.join(_PUBLISHED)})", os.fspath(source)
    )


def _find_split_files(folder: Path) -> dict[str, Path]:
    files = sorted(path for path in folder.iterdir() if path.is_file() and not _is_hidden_or_backup(path))
    # Whole words come first, so that "latest.txt" is not taken for the test text beside "train.txt".
    found = _group_by_split(files, re.compile("[a-z]+").findall)
    if "train" not in found:
        found = _group_by_split(files, re.compile("train|valid|test").findall)
    for split in ("train", "valid"):
        if split not in found:
            raise FormatError(
                f"The folder '{folder}' has no file with '{split}' in its name. "
                "Add one, or name a single file to have it split."
            )
    for split, candidates in found.items():
        if len(candidates) > 1:
            raise FormatError(
                f"The folder '{folder}' has several files with '{split}' in their names: "
                f"{', '.join(path.name for path in candidates)}. Keep one there, or join them."
            )
    return {split: candidates[0] for split, candidates in found.items()}


def _is_hidden_or_backup(path: Path) -> bool:
    return path.name.startswith((".", "~$")) or path.name.endswith(("~", ".bak", ".old"))


def _group_by_split(files: list[Path], find_words: Callable[[str], list[str]]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in files:
        if splits := [
            _SPLIT_OF_WORD[word] for word in find_words(path.name.lower()) if word in _SPLIT_OF_WORD
        ]:
            found.setdefault(splits[-1], []).append(path)  # The last, as in "test_corpus.train.txt".
    return found
