"""Compact storage for a long sequence of tokens."""

import itertools
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gluonlike.data.text.tokens import Run
from gluonlike.data.text.vocabulary import Vocabulary

_COUNTING_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class TokenStore:
    """Dictionary-encoded tokens, of four bytes each: token i is `spellings[codes[i]]`."""

    codes: NDArray[np.int32]
    spellings: list[str]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, span: slice) -> "TokenStore":
        return TokenStore(self.codes[span], self.spellings)

    def to_list(self) -> list[str]:
        return [self.spellings[code] for code in self.codes.tolist()]

    def indices_in(self, vocabulary: Vocabulary) -> NDArray[np.int32]:
        """The vocabulary's index for each code. Looking batches up in this spares a copy of the corpus."""
        return np.array(vocabulary.to_indices(self.spellings), np.int32)

    def counts(self) -> Counter[str]:
        totals = np.zeros(len(self.spellings), np.int64)
        for start in range(0, len(self), _COUNTING_BLOCK):  # bincount copies its input to int64.
            totals += np.bincount(self.codes[start : start + _COUNTING_BLOCK], minlength=len(totals))
        return +Counter(dict(zip(self.spellings, totals.tolist(), strict=True)))


def store_runs(
    runs: Iterable[Run], *, bos: str | None, eos: str | None, skip_empty: bool, keep_bounds: bool
) -> tuple[TokenStore, NDArray[np.int64]]:
    """Store samples between their markers. With `keep_bounds`, sample i is `bounds[i]:bounds[i + 1]`."""
    code_of: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    opening = [] if bos is None else [code_of[bos]]
    closing = [] if eos is None else [code_of[eos]]
    # These grow in place, whereas joining NumPy chunks at the end would need twice the memory.
    codes, bounds = array("i"), array("q", [0])
    in_sample = False
    for tokens, ends_sample in runs:
        if not in_sample:
            if skip_empty and not tokens:
                continue
            codes.fromlist(opening)
        codes.fromlist([code_of[token] for token in tokens])
        in_sample = not ends_sample
        if ends_sample:
            codes.fromlist(closing)
            if keep_bounds:
                bounds.append(len(codes))
    return TokenStore(np.frombuffer(codes, np.int32), list(code_of)), np.frombuffer(bounds, np.int64)
