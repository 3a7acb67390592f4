"""Fetching a file from any address, as `gluon.utils` offers it."""

import hashlib
import os
import urllib.parse
import warnings
from pathlib import Path
from typing import BinaryIO

from gluonlike.core.errors import ArgumentError, DownloadError
from gluonlike.core.files import StrPath, atomic_write
from gluonlike.data.download import require_online

_REPOSITORY = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"
_TIMEOUT_SECONDS = 30


def check_sha1(filename: StrPath, sha1_hash: str) -> bool:
    """Whether the file has this SHA-1 checksum, in hexadecimal."""
    with open(filename, "rb") as file:
        return hashlib.file_digest(file, _sha1).hexdigest() == sha1_hash.lower()


def replace_file(src: StrPath, dst: StrPath) -> None:
    """Move `src` over `dst` in one step."""
    os.replace(src, dst)


def download(
    url: str,
    path: StrPath | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetch `url` to `path`, a file or an existing folder, and return the file's path.

    A file that is there already stays, unless `overwrite` is set or it lacks the checksum `sha1_hash`.
    It is replaced only by one that arrived whole. A failed attempt is repeated up to `retries` times.
    """
    if retries < 0:
        raise ArgumentError(f"download expects retries of 0 or more, but got {retries}.")
    target = _target(url, path)
    if not overwrite and os.path.exists(target) and (not sha1_hash or check_sha1(target, sha1_hash)):
        return target
    require_online(url, f"put a copy at '{target}'.")
    if not verify_ssl:
        warnings.warn(f"The certificate of {url} is not checked, so anybody may be answering.", stacklevel=2)
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    for _ in range(retries + 1):
        try:
            with atomic_write(target) as file:
                _receive(url, file, sha1_hash, verify_ssl)
        except DownloadError as error:
            problem = str(error)
        else:
            return target
    raise DownloadError(f"Cannot download {url} to '{target}', in {retries + 1} attempts: {problem}")


def _get_repo_url() -> str:
    """The address of MXNet's published files, or of the mirror in `MXNET_GLUON_REPO`."""
    return os.environ.get("MXNET_GLUON_REPO", _REPOSITORY).removesuffix("/") + "/"


def _get_repo_file_url(namespace: str, filename: str) -> str:
    return f"{_get_repo_url()}{namespace}/{filename}"


def _target(url: str, path: StrPath | None) -> str:
    given = "" if path is None else os.path.expanduser(path)
    if given and not os.path.isdir(given):
        return given
    if not (name := urllib.parse.urlsplit(url).path.rpartition("/")[2]):
        raise ArgumentError(f"{url} does not end in a file's name. Give download a path.")
    return os.path.join(given, name)


def _sha1() -> "hashlib._Hash":
    return hashlib.sha1(usedforsecurity=False)


def _receive(url: str, file: BinaryIO, sha1_hash: str | None, verify_ssl: bool) -> None:
    import pooch

    downloader = pooch.HTTPDownloader(
        chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS, headers={"User-Agent": "gluonlike"}, verify=verify_ssl
    )
    try:
        downloader(url, received := _Hashing(file), None)
    except OSError as error:
        if error.errno:  # The local disk failed: network errors come wrapped, with no number.
            raise
        raise DownloadError(str(error)) from error
    if sha1_hash and (actual := received.digest.hexdigest()) != sha1_hash.lower():
        raise DownloadError(f"what arrived has the checksum {actual}, not {sha1_hash}.")


class _Hashing:
    """A file that keeps the checksum of what is written to it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.digest, self.flush = file, _sha1(), file.flush

    def write(self, block: bytes) -> None:
        self.digest.update(block)
        self._file.write(block)
