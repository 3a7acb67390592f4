"""A corpus as one stream of token indices, batched for truncated backpropagation through time."""

import os

import numpy as np
from numpy.typing import NDArray

from gluonlike import nd
from gluonlike.core.numpy_mode import nd_code
from gluonlike.data.dataset import Dataset
from gluonlike.data.text.corpus import CorpusDataset
from gluonlike.data.text.published import PublishedCorpus
from gluonlike.data.text.tokens import EOS_TOKEN
from gluonlike.data.text.vocabulary import Vocabulary
from gluonlike.errors import ArgumentError, FormatError
from gluonlike.support.checks import check_choice, check_count
from gluonlike.support.files import StrPath


class LanguageModelDataset(Dataset):
    """The index of every token of `source`, in order.

    `source` is a corpus, a published corpus such as `PennTreebank`, or the path of a text file, which is
    read with `<eos>` after each line. Give validation and test text the training text's `vocabulary` as
    `vocab`. Without one, the source's own is used.
    """

    def __init__(
        self, source: CorpusDataset | PublishedCorpus | StrPath, vocab: Vocabulary | None = None
    ) -> None:
        if isinstance(source, str | os.PathLike):
            source = CorpusDataset(source, flatten=True, eos=EOS_TOKEN)
        elif isinstance(source, PublishedCorpus):
            vocab = source.vocabulary if vocab is None else vocab
            source = source.corpus
        elif not isinstance(source, CorpusDataset):
            raise ArgumentError(
                f"LanguageModelDataset needs a corpus or a path, but got a {type(source).__name__}. "
                "Make a corpus with CorpusDataset or CorpusDataset.from_text."
            )
        self.corpus = source
        self.vocabulary = source.build_vocabulary() if vocab is None else vocab
        self._index_of_code = source.store.indices_in(self.vocabulary)

    def __len__(self) -> int:
        return self.corpus.num_tokens

    def __getitem__(self, idx: int | slice) -> NDArray[np.int32]:
        return self._index_of_code[self.corpus.store.codes[idx]]

    def count_unknown(self) -> int:
        """How many tokens are missing from the vocabulary, and so are read as its unknown token."""
        counts = self.corpus.count_tokens()
        return sum(count for token, count in counts.items() if token not in self.vocabulary)

    def batchify(self, batch_size: int) -> nd.NDArray:
        """The stream cut into `batch_size` equal columns: int32, of shape (steps, batch_size).

        The last few tokens, fewer than `batch_size`, are left out.
        """
        return _look_up(self._columns(batch_size, min_steps=1), self._index_of_code)

    def bptt_batchify(self, seq_len: int, batch_size: int, last_batch: str = "keep") -> "BPTTBatches":
        """The columns of `batchify`, as (data, target) pairs of `seq_len` steps.

        `last_batch` says whether to "keep" or "discard" a final pair with fewer steps.
        """
        check_count("seq_len", seq_len)
        check_choice("last_batch", last_batch, ("keep", "discard"))
        columns = self._columns(batch_size, min_steps=2 if last_batch == "keep" else seq_len + 1)
        if last_batch == "discard":
            columns = columns[: (len(columns) - 1) // seq_len * seq_len + 1]
        return BPTTBatches(columns, self._index_of_code, seq_len)

    def _columns(self, batch_size: int, min_steps: int) -> NDArray[np.int32]:
        check_count("batch_size", batch_size)
        steps = len(self) // batch_size
        if steps < min_steps:
            raise FormatError(
                f"Cannot make a batch of size {batch_size} from {self.corpus.name}: it is too short, with "
                f"{len(self):,} of the {min_steps * batch_size:,} tokens needed. "
                "Use a longer text or a smaller batch size."
            )
        return self.corpus.store.codes[: steps * batch_size].reshape(batch_size, steps).T


class BPTTBatches(Dataset):
    """Pairs (data, target) of int32 arrays of shape (steps, batch), where `target` is one token ahead.

    Each column goes on where it stopped in the pair before, so a recurrent state can be carried over.
    """

    def __init__(self, columns: NDArray[np.int32], index_of_code: NDArray[np.int32], seq_len: int) -> None:
        self._columns = columns
        self._index_of_code = index_of_code
        self._starts = range(0, len(columns) - 1, seq_len)
        self.seq_len = seq_len
        self.batch_size: int = columns.shape[1]

    @property
    def num_tokens(self) -> int:
        """The number of targets in all the pairs together."""
        return (len(self._columns) - 1) * self.batch_size

    def streams(self, chosen: slice) -> "BPTTBatches":
        """The same pairs, with only these columns."""
        return BPTTBatches(self._columns[:, chosen], self._index_of_code, self.seq_len)

    def __len__(self) -> int:
        return len(self._starts)

    @nd_code
    def __getitem__(self, idx: int) -> tuple[nd.NDArray, nd.NDArray]:
        start = self._starts[idx]
        window = self._columns[start : start + self.seq_len + 1]
        return _look_up(window[:-1], self._index_of_code), _look_up(window[1:], self._index_of_code)


def _look_up(codes: NDArray[np.int32], index_of_code: NDArray[np.int32]) -> nd.NDArray:
    indices: nd.NDArray = nd.array(np.ascontiguousarray(index_of_code[codes]), dtype="int32")
    return indices
