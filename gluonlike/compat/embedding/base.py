"""Vocabularies with a vector for each token."""

import difflib
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from gluonlike import nd
from gluonlike.compat.embedding.vector_files import read_vectors
from gluonlike.data.download import Mirror, RemoteFile, fetch, mxnet_store_url
from gluonlike.data.text.vocabulary import UNKNOWN_INDEX, Token, Vocabulary
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.support.files import StrPath


class TokenEmbedding(Vocabulary):
    """Base of embeddings. Row `i` of `idx_to_vec` is the vector of token `i`. The options are `Vocabulary`'s.

    A token that the file lacks has the unknown token's vector: the file's, or else `init_unknown_vec`'s.
    """

    pretrained_file_name_sha1: ClassVar[dict[str, str]] = {}
    _idx_to_vec: Any = None

    @property
    def idx_to_vec(self) -> Any:
        return self._idx_to_vec

    @property
    def vec_len(self) -> int:
        return 0 if self._idx_to_vec is None else int(self._idx_to_vec.shape[1])

    def get_vecs_by_tokens(self, tokens: Token | list[Token], lower_case_backup: bool = False) -> Any:
        """The vector of one token, or a row for each of a list.

        With `lower_case_backup`, a token that is not known is looked up again in lower case.
        """
        listed = tokens if isinstance(tokens, list) else [tokens]
        if lower_case_backup:
            listed = [token if token in self else token.lower() for token in listed]
        indices = nd.array(self.to_indices(listed), self._idx_to_vec.context, "int64")
        vectors = nd.take(self._idx_to_vec, indices)
        return vectors if isinstance(tokens, list) else vectors[0]

    def update_token_vectors(self, tokens: Token | list[Token], new_vectors: Any) -> None:
        """Replace the vector of one known token, or of each of a list."""
        listed = tokens if isinstance(tokens, list) else [tokens]
        if missing := [token for token in listed if token not in self]:
            raise ArgumentError(
                f"The token {missing[0]!r} is not known. To change the vector of all such tokens, "
                f"pass {self.unknown_token!r}."
            )
        rows = np.atleast_2d(np.asarray(new_vectors))
        if rows.shape != (shape := (len(listed), self.vec_len)):
            raise ShapeError(f"new_vectors must have the shape {shape}, but has {np.shape(new_vectors)}.")
        self._idx_to_vec[self.to_indices(listed)] = rows

    @classmethod
    def _get_download_file_name(cls, pretrained_file_name: str) -> str:
        """The archive that holds a published file."""
        return f"{Path(pretrained_file_name).stem}.zip"

    @classmethod
    def _get_pretrained_file(cls, embedding_root: StrPath, pretrained_file_name: str) -> Path:
        """The path of a published file, which is downloaded unless it is there intact."""
        if pretrained_file_name not in (known := cls.pretrained_file_name_sha1):
            close = difflib.get_close_matches(pretrained_file_name, known, 10, 0)
            raise KeyError(f"{cls.__name__} has no file {pretrained_file_name!r}. The closest are {close}.")
        folder, files = cls.__name__.lower(), {}
        for name, sha1 in known.items():
            url = mxnet_store_url(f"gluon/embeddings/{folder}/{cls._get_download_file_name(name)}")
            files[name] = RemoteFile(name, f"sha1:{sha1}", [Mirror(url, name)])
        return fetch(
            files.pop(pretrained_file_name), Path(embedding_root, folder), companions=[*files.values()]
        )

    def _load_embedding(
        self,
        pretrained_file_path: StrPath,
        elem_delim: str,
        init_unknown_vec: Callable[..., Any],
        encoding: str = "utf8",
    ) -> None:
        """Add the tokens of a file after those that are already numbered."""
        path = os.path.expanduser(pretrained_file_path)
        if not os.path.exists(path):
            raise ArgumentError(f"There is no file of word vectors at '{path}'.")
        tokens, vectors = read_vectors(path, elem_delim, encoding)
        row_of: dict[Token, int] = {}
        repeated = [token for row, token in enumerate(tokens) if row_of.setdefault(token, row) != row]
        if repeated:
            more = f" and {len(repeated) - 1:,} more" if len(repeated) > 1 else ""
            warnings.warn(f"'{path}' repeats {repeated[0]!r}{more}. The first vector counts.", stacklevel=3)
        self._number(self.idx_to_token + [token for token in row_of if token not in self])
        rows = np.array([row_of.get(token, -1) for token in self])
        table = vectors[rows]
        if rows[UNKNOWN_INDEX] < 0:
            table[UNKNOWN_INDEX] = np.asarray(init_unknown_vec(shape=vectors.shape[1]))
        table[rows < 0] = table[UNKNOWN_INDEX]
        self._idx_to_vec = nd.array(table)

    def _build_embedding_for_vocabulary(self, vocabulary: Vocabulary | None) -> None:
        if vocabulary is not None:
            self._adopt(vocabulary, [self])

    def _adopt(self, vocabulary: Vocabulary, embeddings: Sequence["TokenEmbedding"]) -> None:
        """Take the tokens of `vocabulary`, each with its vectors from `embeddings`, end to end."""
        if not isinstance(vocabulary, Vocabulary):
            raise ArgumentError(f"vocabulary must be a Vocabulary, but got {type(vocabulary).__name__}.")
        tokens, reserved = list(vocabulary), vocabulary.reserved_tokens
        self._idx_to_vec = nd.concat(*(each.get_vecs_by_tokens(tokens) for each in embeddings), dim=1)
        self._reserved_tokens = None if reserved is None else list(reserved)
        self._number(tokens)


class CustomEmbedding(TokenEmbedding):
    """The vectors of a text file, which has a token and its numbers on each line, separated by `elem_delim`.

    With a `vocabulary`, the tokens and their indices are its own.
    """

    def __init__(
        self,
        pretrained_file_path: StrPath,
        elem_delim: str = " ",
        encoding: str = "utf8",
        init_unknown_vec: Callable[..., Any] = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._load_embedding(pretrained_file_path, elem_delim, init_unknown_vec, encoding)
        self._build_embedding_for_vocabulary(vocabulary)


class CompositeEmbedding(TokenEmbedding):
    """For each token of `vocabulary`, its vectors in one or more `token_embeddings`, end to end."""

    def __init__(
        self, vocabulary: Vocabulary, token_embeddings: TokenEmbedding | Sequence[TokenEmbedding]
    ) -> None:
        super().__init__()
        embeddings = token_embeddings if isinstance(token_embeddings, Sequence) else [token_embeddings]
        if not embeddings or not all(isinstance(each, TokenEmbedding) for each in embeddings):
            raise ArgumentError(
                f"token_embeddings must be one or more embeddings, but got {embeddings!r:.80}."
            )
        self._adopt(vocabulary, embeddings)
