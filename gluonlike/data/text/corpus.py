"""A text as a dataset of tokenized samples."""

import copy
import itertools
import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gluonlike.data.dataset import Dataset
from gluonlike.data.text.reading import blocks_of, read_blocks
from gluonlike.data.text.store import store_runs
from gluonlike.data.text.tokens import Run, Splitter, normalize_text, split_into_runs
from gluonlike.data.text.vocabulary import Vocabulary
from gluonlike.errors import ArgumentError, FormatError
from gluonlike.support.files import StrPath


@dataclass(frozen=True)
class _String:
    """A text that is read in place of a file."""

    text: str
    name: str


class CorpusDataset(Dataset):
    """The samples of one or more text files, each a list of tokens. With `flatten`, the tokens themselves.

    `sample_splitter` cuts a file's text into samples, and `tokenizer` cuts a sample, stripped of outer
    blanks, into tokens; with `tokenizer=None` the samples stay strings. `bos` and `eos` are put around
    each sample, and `skip_empty` leaves out samples with no tokens. `normalize` applies `normalize_text`.

    Files stream, and a token takes four bytes. Only a `sample_splitter` of your own makes a file's whole
    text pass through memory, because it gets it in one string.
    """

    def __init__(
        self,
        filename: StrPath | Sequence[StrPath] | _String,
        encoding: str = "utf8",
        flatten: bool = False,
        skip_empty: bool = True,
        sample_splitter: Splitter = str.splitlines,
        tokenizer: Splitter | None = str.split,
        bos: str | None = None,
        eos: str | None = None,
        *,
        normalize: bool = True,
    ) -> None:
        if tokenizer is None and (flatten or bos is not None or eos is not None):
            raise ArgumentError("flatten, bos and eos apply to tokens, so they need a tokenizer.")
        texts = _open_texts(filename, encoding)

        def read_runs() -> Iterator[Run]:
            for name, blocks in texts:
                normalized = map(normalize_text, blocks) if normalize else blocks
                runs = split_into_runs(normalized, sample_splitter, tokenizer or _keep_whole)
                yield from _refuse_empty(runs, name)

        self.name = ", ".join(name for name, _ in texts)
        self.bos = bos
        self.eos = eos
        self._flatten = flatten
        self._is_tokenized = tokenizer is not None
        self.store, self._bounds = store_runs(
            read_runs(), bos=bos, eos=eos, skip_empty=skip_empty, keep_bounds=not flatten
        )

    @classmethod
    def from_text(cls, text: str, name: str = "the text", **options: Any) -> Self:
        """The corpus that a file holding `text` would give. Error messages call it `name`."""
        if "encoding" in options:
            raise ArgumentError("A string is decoded already, so from_text takes no encoding.")
        return cls(_String(text, name), **options)

    def __len__(self) -> int:
        return len(self.store) if self._flatten else len(self._bounds) - 1

    def __getitem__(self, idx: int | slice) -> Any:
        if isinstance(idx, slice):
            return [self[index] for index in range(len(self))[idx]]
        if not -len(self) <= idx < len(self):
            raise IndexError(f"Index {idx} is outside {self.name}, which has {len(self):,} items.")
        if self._flatten:
            return self.store.spellings[self.store.codes[idx]]
        index = idx % len(self)
        tokens = self.store[self._bounds[index] : self._bounds[index + 1]].to_list()
        return tokens if self._is_tokenized else "".join(tokens)

    @property
    def num_tokens(self) -> int:
        """The number of tokens, `bos` and `eos` included."""
        return len(self.store)

    def count_tokens(self) -> Counter[str]:
        """How often each token occurs, `bos` and `eos` included."""
        return self.store.counts()

    def build_vocabulary(self, most_freq_count: int | None = None, min_freq: int = 1) -> Vocabulary:
        """A `Vocabulary` of this corpus, in which `bos` and `eos` are reserved."""
        markers = [marker for marker in dict.fromkeys([self.bos, self.eos]) if marker is not None]
        return Vocabulary(self.count_tokens(), most_freq_count, min_freq, reserved_tokens=markers or None)

    def split(self, *fractions: float) -> list[Self]:
        """Consecutive parts that hold these fractions of the tokens, and share this corpus's memory.

        Unless the corpus is flattened, each cut moves to the nearest end of a sample.
        """
        if not all(fraction > 0 for fraction in fractions) or not math.isclose(sum(fractions), 1):
            raise ArgumentError(f"The fractions must be positive and add up to 1, but got {fractions}.")
        cuts = [0, *map(self._nearest_cut, itertools.accumulate(fractions[:-1])), len(self)]
        if len(set(cuts)) < len(cuts):
            raise FormatError(
                f"Cannot split {self.name} by {fractions}: it is too short, with {len(self):,} "
                + ("tokens. Use a longer text." if self._flatten else "samples. Use more, or flatten=True.")
            )
        return [
            self._part(start, stop, f"part {number} ({fraction * 100:.3g}%) of {self.name}")
            for number, (fraction, (start, stop)) in enumerate(
                zip(fractions, itertools.pairwise(cuts), strict=True), start=1
            )
        ]

    def _nearest_cut(self, fraction: float) -> int:
        position = round(fraction * self.num_tokens)
        return position if self._flatten else int(np.abs(self._bounds - position).argmin())

    def _part(self, start: int, stop: int, name: str) -> Self:
        part = copy.copy(self)
        part.name = name
        if self._flatten:
            part.store = self.store[start:stop]
        else:
            part.store = self.store[self._bounds[start] : self._bounds[stop]]
            part._bounds = self._bounds[start : stop + 1] - self._bounds[start]
        return part


def _open_texts(
    source: StrPath | Sequence[StrPath] | _String, encoding: str
) -> list[tuple[str, Iterator[str]]]:
    if isinstance(source, _String):
        return [(source.name, blocks_of(source.text))]
    paths = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not paths:
        raise ArgumentError("A corpus needs at least one file, but got an empty list.")
    return [(f"'{os.fspath(path)}'", read_blocks(os.path.expanduser(path), encoding)) for path in paths]


def _keep_whole(sample: str) -> list[str]:
    return [sample]


def _refuse_empty(runs: Iterator[Run], name: str) -> Iterator[Run]:
    for tokens, ends_sample in runs:
        yield tokens, ends_sample
        if tokens:
            break
    else:
        raise FormatError(f"There are no tokens in {name}: it is empty or blank. Use one that holds text.")
    yield from runs
