"""From sentences to batches of one length, for a `BucketingModule`."""

import bisect
import collections
import itertools
import logging
import random
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.compat.io.base import DataBatch, DataDesc, WholeBatchIter
from gluonlike.errors import ArgumentError

__all__ = ["BucketSentenceIter", "encode_sentences"]


def encode_sentences(
    sentences: Iterable[Iterable[Hashable]],
    vocab: dict[Any, int] | None = None,
    invalid_label: int = -1,
    invalid_key: Hashable = "\n",
    start_label: int = 0,
    unknown_token: Hashable = None,
) -> tuple[list[list[int]], dict[Any, int]]:
    """Each sentence as a list of ids, and the vocabulary.

    A new vocabulary numbers words from `start_label` as they come, and gives `invalid_key` the id
    `invalid_label`. A word that a given `vocab` lacks becomes `unknown_token`, which is added if it is new.
    """
    words = {invalid_key: invalid_label} if vocab is None else vocab
    taken = {invalid_label, *words.values()}
    free = (number for number in itertools.count(start_label) if number not in taken)

    def encode(word: Hashable, sentence_number: int) -> int:
        if word not in words and vocab is not None:
            if unknown_token is None:
                raise ArgumentError(
                    f"Sentence {sentence_number} has {word!r}, which the vocabulary lacks. "
                    "Pass an unknown_token."
                )
            word = unknown_token
        if word not in words:
            words[word] = next(free)
        return words[word]

    return [[encode(word, number) for word in each] for number, each in enumerate(sentences)], words


class BucketSentenceIter(WholeBatchIter):
    """Batches for a language model, whose label is the next word. A batch's `bucket_key` is its length.

    Each sentence is padded with `invalid_label` to the shortest of the lengths in `buckets` that holds it.
    Those default to every length that has a whole batch. Longer sentences are left out, with a warning in
    the log, and so is each bucket's last partial batch. `random` and `numpy.random` shuffle each pass.
    """

    def __init__(
        self,
        sentences: Iterable[Sequence[int]],
        batch_size: int,
        buckets: Sequence[int] | None = None,
        invalid_label: int = -1,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        layout: str = "NT",
    ) -> None:
        super().__init__(batch_size)
        if layout not in ("NT", "TN"):
            raise ArgumentError(f"BucketSentenceIter expects the layout 'NT' or 'TN', but got {layout!r}.")
        if batch_size < 1:
            raise ArgumentError(f"BucketSentenceIter expects a positive batch_size, but got {batch_size}.")
        by_length = _grouped(list(sentences), buckets, batch_size)
        self.data_name, self.label_name, self.invalid_label = data_name, label_name, invalid_label
        self.dtype, self.layout, self.major_axis = dtype, layout, layout.index("N")
        self.buckets = sorted(by_length)
        self.data = [self._padded(by_length[length], length) for length in self.buckets]
        self.default_bucket_key = self.buckets[-1]
        self.provide_data = self._described(data_name, self.default_bucket_key)
        self.provide_label = self._described(label_name, self.default_bucket_key)
        self.idx = [
            (bucket, batch * batch_size)
            for bucket, rows in enumerate(self.data)
            for batch in range(len(rows) // batch_size)
        ]
        """Each batch's bucket and first row."""
        self.reset()

    def reset(self) -> None:
        self.curr_idx = 0
        random.shuffle(self.idx)
        for rows in self.data:
            np.random.shuffle(rows)

    def _advance(self) -> DataBatch | None:
        if self.curr_idx == len(self.idx):
            return None
        bucket, first = self.idx[self.curr_idx]
        self.curr_idx += 1
        words, length = self.data[bucket][first : first + self.batch_size], self.buckets[bucket]
        following = np.pad(words[:, 1:], ((0, 0), (0, 1)), constant_values=self.invalid_label)
        data, label = (nd.array(x.T if self.major_axis else x, dtype=self.dtype) for x in (words, following))
        return DataBatch(
            [data],
            [label],
            pad=0,
            bucket_key=length,
            provide_data=self._described(self.data_name, length),
            provide_label=self._described(self.label_name, length),
        )

    def _padded(self, sentences: Sequence[Sequence[int]], length: int) -> Any:
        rows = np.full((len(sentences), length), self.invalid_label, self.dtype)
        for row, sentence in zip(rows, sentences, strict=True):
            row[: len(sentence)] = sentence
        return rows

    def _described(self, name: str, length: int) -> list[DataDesc]:
        shape = (length, self.batch_size) if self.major_axis else (self.batch_size, length)
        return [DataDesc(name, shape, layout=self.layout)]


def _grouped(sentences: list[Any], buckets: Sequence[int] | None, batch_size: int) -> dict[int, list[Any]]:
    """The sentences of each bucket that has any."""
    if buckets is None or not len(buckets):
        counts = collections.Counter(map(len, sentences))
        buckets = [length for length, count in counts.items() if length and count >= batch_size]
    lengths, groups = sorted(map(int, buckets)), collections.defaultdict(list)
    for sentence in sentences:
        if (at := bisect.bisect_left(lengths, len(sentence))) < len(lengths):
            groups[lengths[at]].append(sentence)
    if not groups:
        raise ArgumentError(
            f"None of the {len(sentences)} sentences fits the buckets {lengths}. By default a length is a "
            f"bucket only if {batch_size} sentences have it. Pass longer buckets, or a smaller batch_size."
        )
    if dropped := len(sentences) - sum(map(len, groups.values())):
        logging.warning("Left out %d sentences longer than the largest bucket, %d.", dropped, lengths[-1])
    return groups
