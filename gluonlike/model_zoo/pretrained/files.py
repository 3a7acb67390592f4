"""The cache of weights.

Every file is called `NAME-DIGITS.params`, where DIGITS start the SHA-1 of its content, as in MXNet's folder.
Files appear whole or not at all, so processes share the cache without locks.
"""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias

from gluonlike.base import data_dir
from gluonlike.core.types import Array
from gluonlike.data.download import Mirror, RemoteFile, fetch, mxnet_store_url
from gluonlike.data.transfer import hex_digest
from gluonlike.errors import DownloadError
from gluonlike.formats.params import write_params
from gluonlike.support.files import StrPath, cache_folder

Source: TypeAlias = RemoteFile | Callable[[Path], Path]
"""A published file, or a function that gets one, given a temporary folder to put it in."""

_DIGITS = "[0-9a-f]" * 8


def store_file(name: str, sha1: str, root: StrPath | None = None) -> Path:
    """A file of MXNet's and GluonCV's store: from `root`, by default from MXNet's folder, or downloaded."""
    file = _in_store(name, sha1)
    if root is None and file.is_in(_mxnet_folder()):
        return _mxnet_folder() / file.name
    try:
        return fetch(file, _folder(root))
    except DownloadError as error:
        raise DownloadError(
            f"{error}\nMXNet's store may be gone for good, and MXNET_GLUON_REPO can name a copy of it."
        ) from None


def has_store_file(name: str, sha1: str) -> bool:
    """Whether `store_file` needs no download."""
    return any(_in_store(name, sha1).is_in(folder) for folder in (_mxnet_folder(), _folder(None)))


def converted_file(
    name: str, source: Source, convert: Callable[[Path], Mapping[str, Array]], root: StrPath | None = None
) -> Path:
    """A `.params` file of the arrays that `convert` makes from `source`. Both are used only the first time.

    `name` is the key in the cache, so it must change whenever the source or the conversion does.
    """
    folder = _folder(root)
    for path in sorted(folder.glob(f"{name}-{_DIGITS}.params")):
        if _is_intact(path):
            return path
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        original = fetch(source, folder) if isinstance(source, RemoteFile) else source(Path(scratch))
        converted = Path(scratch, "converted.params")
        write_params(converted, convert(original))
        return converted.replace(folder / f"{name}-{_short_sha1(converted)}.params")


def purge(root: StrPath | None = None) -> None:
    """Delete the downloaded `.params` files in `root`, by default in gluonlike's cache.

    Your own checkpoints stay. So does MXNet's folder unless it is named, as its files may be the last copies.
    """
    for path in _folder(root).glob(f"*-{_DIGITS}.params"):
        if _is_intact(path):
            path.unlink(missing_ok=True)


def _in_store(name: str, sha1: str) -> RemoteFile:
    stem = f"{name}-{sha1[:8]}"
    archive = Mirror(mxnet_store_url(f"gluon/models/{stem}.zip"), f"{stem}.params")
    return RemoteFile(f"{stem}.params", f"sha1:{sha1}", [archive])


def _mxnet_folder() -> Path:
    return Path(data_dir(), "models").expanduser()


def _folder(root: StrPath | None) -> Path:
    return cache_folder() / "models" if root is None else Path(root).expanduser()


def _is_intact(path: Path) -> bool:
    return path.is_file() and path.stem.endswith(_short_sha1(path))


def _short_sha1(path: Path) -> str:
    with open(path, "rb") as file:
        return hex_digest(file, "sha1")[:8]
