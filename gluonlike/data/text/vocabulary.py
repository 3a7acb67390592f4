"""The vocabulary, which maps tokens to indices."""

import json
import operator
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from gluonlike.errors import ArgumentError, FormatError
from gluonlike.support.checks import check_count
from gluonlike.support.files import StrPath, atomic_write, settled

Token = Any  # Usually a string, but anything hashable and sortable will do.

UNKNOWN_INDEX = 0

_FORMAT = "gluonlike.vocabulary"
_VERSION = 1
_STORABLE = str | int | None


class Vocabulary:
    """Numbers tokens: `unknown_token` is 0, `reserved_tokens` follow, then the keys of `counter`.

    Those are ordered by falling count, and equal counts by token. At most `most_freq_count` of them are
    taken, and only those counted at least `min_freq` times. Any other token gets the index 0.
    """

    def __init__(
        self,
        counter: Mapping[Token, int] | None = None,
        most_freq_count: int | None = None,
        min_freq: int = 1,
        unknown_token: Token = "<unk>",
        reserved_tokens: Iterable[Token] | None = None,
    ) -> None:
        check_count("min_freq", min_freq)
        if most_freq_count is not None:
            check_count("most_freq_count", most_freq_count, minimum=0)
        if counter is not None and not isinstance(counter, Mapping):
            raise ArgumentError(
                f"counter must map tokens to counts, but got a {type(counter).__name__}. "
                "Pass collections.Counter(tokens)."
            )
        if isinstance(reserved_tokens, str):
            raise ArgumentError(f"reserved_tokens must be a list, such as [{reserved_tokens!r}].")
        self._reserved_tokens = None if reserved_tokens is None else list(reserved_tokens)
        special = [unknown_token, *(self._reserved_tokens or [])]
        if repeated := _repeated(special):
            raise ArgumentError(
                f"The unknown token and the reserved tokens must all differ, but {repeated[0]!r} is repeated."
            )
        counts = counter or {}
        frequent = {token for token, count in counts.items() if count >= min_freq}.difference(special)
        ranked = sorted(frequent, key=lambda token: (-counts[token], token))
        self._number(special + ranked[:most_freq_count])

    def _number(self, tokens: list[Token]) -> None:
        self._idx_to_token = tokens
        self._token_to_idx = {token: index for index, token in enumerate(tokens)}

    @property
    def idx_to_token(self) -> list[Token]:
        return self._idx_to_token

    @property
    def token_to_idx(self) -> dict[Token, int]:
        return self._token_to_idx

    @property
    def unknown_token(self) -> Token:
        return self._idx_to_token[UNKNOWN_INDEX]

    @property
    def reserved_tokens(self) -> list[Token] | None:
        return self._reserved_tokens

    def __len__(self) -> int:
        return len(self._idx_to_token)

    def __iter__(self) -> Iterator[Token]:
        return iter(self._idx_to_token)

    def __contains__(self, token: Token) -> bool:
        return token in self._token_to_idx

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} tokens>"

    def to_indices(self, tokens: Token | list[Token]) -> Any:
        """The index of one token, or the list of indices of a list of tokens."""
        if isinstance(tokens, list):
            return [self._token_to_idx.get(token, UNKNOWN_INDEX) for token in tokens]
        return self._token_to_idx.get(tokens, UNKNOWN_INDEX)

    def to_tokens(self, indices: Any) -> Any:
        """The token at one index, or the list of tokens at a list or NumPy array of indices."""
        if isinstance(indices, np.ndarray):
            indices = indices.tolist()
        if isinstance(indices, list):
            return [self.to_tokens(index) for index in indices]
        try:
            return self._idx_to_token[operator.index(indices)]
        except (IndexError, TypeError):
            raise ArgumentError(
                f"A token index must be an integer below {len(self):,}, but got {indices!r}."
            ) from None

    def to_json(self) -> str:
        for token in self:
            if not isinstance(token, _STORABLE):
                raise ArgumentError(f"Only strings and ints can be saved as tokens, but got {token!r}.")
        fields = {"reserved_tokens": self._reserved_tokens, "tokens": self._idx_to_token}
        return json.dumps({"format": _FORMAT, "version": _VERSION, **fields}, indent=1)

    @classmethod
    def from_json(cls, text: str | bytes, source: str = "the text") -> Self:
        """The inverse of `to_json`. Error messages call the text `source`."""
        try:
            tokens, reserved_tokens = _parse(text)
        except ValueError as error:
            raise FormatError(f"Cannot read a vocabulary from {source}: {error}.") from None
        vocabulary = cls(unknown_token=tokens[UNKNOWN_INDEX], reserved_tokens=reserved_tokens)
        vocabulary._number(tokens)
        return vocabulary

    def save(self, path: StrPath) -> None:
        """Write the vocabulary as JSON. If that fails, the old file stays whole."""
        with atomic_write(path) as file:
            file.write(self.to_json().encode() + b"\n")

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls.from_json(Path(settled(path)).read_bytes(), source=f"'{os.fspath(path)}'")


def _repeated(tokens: Iterable[Token]) -> list[Token]:
    return [token for token, count in Counter(tokens).items() if count > 1]


def _parse(text: str | bytes) -> tuple[list[Token], list[Token] | None]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON, or it is cut short ({error})") from None
    if not isinstance(fields, dict) or fields.get("format") != _FORMAT:
        raise ValueError("it was not written by Vocabulary.save")
    if (version := fields.get("version")) != _VERSION:
        raise ValueError(f"it has version {version!r}, and this release reads {_VERSION}. Upgrade gluonlike")
    tokens, reserved = fields.get("tokens"), fields.get("reserved_tokens")
    if not (isinstance(tokens, list) and tokens and all(isinstance(token, _STORABLE) for token in tokens)):
        raise ValueError("its list of tokens is missing or damaged")
    if repeated := _repeated(tokens):
        raise ValueError(f"it lists the token {repeated[0]!r} twice")
    if reserved is not None and not (
        isinstance(reserved, list) and tokens[1 : 1 + len(reserved)] == reserved
    ):
        raise ValueError("its reserved tokens are not those that follow the unknown token")
    return tokens, reserved
