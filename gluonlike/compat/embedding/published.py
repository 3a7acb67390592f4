"""Published word vectors, and finding embeddings by name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from gluonlike import nd
from gluonlike.base import data_dir
from gluonlike.compat.embedding.base import TokenEmbedding
from gluonlike.compat.embedding.checksums import FASTTEXT_SHA1, GLOVE_SHA1
from gluonlike.data.text.vocabulary import Vocabulary
from gluonlike.support import registry
from gluonlike.support.files import StrPath

_Class = TypeVar("_Class", bound=type)


def register(embedding_cls: _Class) -> _Class:
    """Make an embedding's class known to `create` by its name, in any case. Works as a decorator."""
    return registry.get_register_func(TokenEmbedding, "embedding")(embedding_cls)


def create(embedding_name: str, **kwargs: Any) -> TokenEmbedding:
    """The embedding registered under that name, such as "glove" or "fasttext", built with `kwargs`."""
    return registry.get_create_func(TokenEmbedding, "embedding")(embedding_name, **kwargs)


def get_pretrained_file_names(embedding_name: str | None = None) -> Any:
    """The names of an embedding's published files, or a dict of them for every registered embedding."""
    classes: dict[str, Any] = registry.get_registry(TokenEmbedding)
    names = {name: list(kind.pretrained_file_name_sha1) for name, kind in classes.items()}
    if embedding_name is not None and embedding_name.lower() not in names:
        raise KeyError(f"Unknown embedding {embedding_name!r}. Choose from {', '.join(names)}.")
    return names if embedding_name is None else names[embedding_name.lower()]


class _Published(TokenEmbedding):
    def __init__(
        self,
        name: str,
        root: StrPath | None,
        init_unknown_vec: Callable[..., Any],
        vocabulary: Vocabulary | None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        path = self._get_pretrained_file(Path(data_dir(), "embeddings") if root is None else root, name)
        self._load_embedding(path, " ", init_unknown_vec)
        self._build_embedding_for_vocabulary(vocabulary)


@register
class GloVe(_Published):
    """Stanford's GloVe vectors, kept in the folder `glove` of `embedding_root`.

    That is `embeddings` under `MXNET_HOME` or `~/.mxnet` by default. The rest is as in `CustomEmbedding`.
    """

    pretrained_file_name_sha1 = GLOVE_SHA1

    def __init__(
        self,
        pretrained_file_name: str = "glove.840B.300d.txt",
        embedding_root: StrPath | None = None,
        init_unknown_vec: Callable[..., Any] = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(pretrained_file_name, embedding_root, init_unknown_vec, vocabulary, **kwargs)

    @classmethod
    def _get_download_file_name(cls, pretrained_file_name: str) -> str:
        # Where a corpus has vectors of several sizes, they share an archive.
        corpus = pretrained_file_name.rsplit(".", 2)[0]
        is_shared = sum(name.startswith(f"{corpus}.") for name in GLOVE_SHA1) > 1
        return f"{corpus}.zip" if is_shared else super()._get_download_file_name(pretrained_file_name)


@register
class FastText(_Published):
    """Facebook's fastText vectors, kept in the folder `fasttext` of `embedding_root`. See `GloVe`."""

    pretrained_file_name_sha1 = FASTTEXT_SHA1

    def __init__(
        self,
        pretrained_file_name: str = "wiki.simple.vec",
        embedding_root: StrPath | None = None,
        init_unknown_vec: Callable[..., Any] = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(pretrained_file_name, embedding_root, init_unknown_vec, vocabulary, **kwargs)
