"""Downloading one file over HTTP."""

import contextlib
import gzip
import hashlib
import tempfile
import urllib.parse
import zlib
from collections.abc import Iterator
from typing import IO, cast

from gluonlike.support.files import StrPath

RETRY_PAUSES_SECONDS = 0.5, 2.0
_TIMEOUT_SECONDS = 30
_GZIP_MAGIC = b"\x1f\x8b"


class TransferError(Exception):
    """The network or the server failed, and not this machine."""


def is_transient(error: BaseException) -> bool:
    """Whether an HTTP client's error is of a failed connection or a busy server, and so worth a retry."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    return status is None or status in (408, 429) or status >= 500


def hex_digest(content: IO[bytes], algorithm: str) -> str:
    """The checksum of the rest of `content`."""
    digest = hashlib.new(algorithm, usedforsecurity=False)
    while block := content.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


@contextlib.contextmanager
def received(url: str, folder: StrPath, progress: bool = False, verify: bool = True) -> Iterator[IO[bytes]]:
    """The file at `url`, kept meanwhile in `folder`, because the system's temporary folder is often small."""
    import requests
    from tqdm import tqdm

    name = urllib.parse.urlsplit(url).path.rpartition("/")[2]
    headers = {"User-Agent": "gluonlike", "Accept-Encoding": "gzip"}  # Some hosts refuse the default agent.
    with tempfile.TemporaryFile(dir=folder) as file:
        try:
            with requests.get(
                url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS, verify=verify
            ) as response:
                response.raise_for_status()
                # Servers call a .gz file's own compression an encoding, which the client would undo.
                is_kept_packed = name.endswith((".gz", ".tgz")) and bool(
                    response.raw.headers.pop("Content-Encoding", None)
                )
                total = response.raw.length_remaining
                with tqdm(
                    desc=name, total=total, unit="B", unit_scale=True, leave=False, disable=not progress
                ) as bar:
                    for block in response.iter_content(1 << 16):
                        file.write(block)
                        bar.update(len(block))
        except requests.RequestException as error:
            raise TransferError(str(error)) from error
        with gzip.GzipFile(fileobj=file, mode="rb") as unpacked:
            content = cast(IO[bytes], unpacked) if is_kept_packed and _is_packed_twice(file) else file
            content.seek(0)
            yield content


def _is_packed_twice(file: IO[bytes]) -> bool:
    file.seek(0)
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as unpacked:
            return unpacked.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False
    finally:
        file.seek(0)
