"""Fetching a file from any address, as `gluon.utils` offers it."""

import os
import shutil
import urllib.parse
import warnings
from pathlib import Path

from gluonlike.data import transfer
from gluonlike.data.download import mxnet_store_url, require_online
from gluonlike.errors import ArgumentError, DownloadError
from gluonlike.support.files import StrPath, atomic_write


def check_sha1(filename: StrPath, sha1_hash: str) -> bool:
    """Whether the file has this SHA-1 checksum, in hexadecimal."""
    with open(filename, "rb") as file:
        return transfer.hex_digest(file, "sha1") == sha1_hash.lower()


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
            _fetch(url, target, sha1_hash, verify_ssl)
        except transfer.TransferError as error:
            problem = str(error)
        else:
            return target
    raise DownloadError(f"Cannot download {url} to '{target}', in {retries + 1} attempts: {problem}")


def _get_repo_url() -> str:
    """The address of MXNet's published files, or of the mirror in `MXNET_GLUON_REPO`."""
    return mxnet_store_url("")


def _get_repo_file_url(namespace: str, filename: str) -> str:
    return f"{_get_repo_url()}{namespace}/{filename}"


def _target(url: str, path: StrPath | None) -> str:
    given = "" if path is None else os.path.expanduser(path)
    if given and not os.path.isdir(given):
        return given
    if not (name := urllib.parse.urlsplit(url).path.rpartition("/")[2]):
        raise ArgumentError(f"{url} does not end in a file's name. Give download a path.")
    return os.path.join(given, name)


def _fetch(url: str, target: str, sha1_hash: str | None, verify_ssl: bool) -> None:
    with transfer.received(url, Path(target).parent, verify=verify_ssl) as content:
        if sha1_hash and (actual := transfer.hex_digest(content, "sha1")) != sha1_hash.lower():
            raise transfer.TransferError(f"what arrived has the checksum {actual}, not {sha1_hash}.")
        content.seek(0)
        with atomic_write(target) as file:
            shutil.copyfileobj(content, file)
