"""Checked downloads. A file appears under its name only when it is whole and has the right checksum."""

import contextlib
import gzip
import os
import shutil
import tarfile
import time
import warnings
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from gluonlike.data import transfer
from gluonlike.distributed import is_leader
from gluonlike.errors import DownloadError
from gluonlike.support.files import StrPath, atomic_write

_MXNET_STORE = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"


@dataclass(frozen=True)
class Mirror:
    """An address of a file, or of a `.zip` or `.tar.gz` archive that holds the file as `member`.

    `member` may be in any folder of the archive.
    """

    url: str
    member: str | None = None


@dataclass(frozen=True)
class RemoteFile:
    """A published file: its local name, a checksum such as "sha256:9f86...", and where to get it."""

    name: str
    checksum: str
    mirrors: Sequence[Mirror]

    def is_in(self, folder: Path) -> bool:
        """Whether `folder` holds an intact copy."""
        if not (folder / self.name).is_file():
            return False
        with open(folder / self.name, "rb") as content:
            return self.checksum_of(content) == self.checksum

    def checksum_of(self, content: IO[bytes]) -> str:
        algorithm, _, _ = self.checksum.partition(":")
        return f"{algorithm}:{transfer.hex_digest(content, algorithm)}"


class _MirrorError(Exception):
    """One mirror failed, and the next may do better."""


class _TransientError(_MirrorError):
    """The connection failed or the server is busy, so the same mirror may do better later."""


def require_online(wanted: str, remedy: str) -> None:
    """Call this before contacting any address, so that `GLUONLIKE_OFFLINE` holds for every download."""
    if os.environ.get("GLUONLIKE_OFFLINE", "") not in ("", "0"):
        raise DownloadError(f"Cannot download {wanted}: GLUONLIKE_OFFLINE is set. Unset it, or {remedy}")


def mxnet_store_url(path: str) -> str:
    """The address of `path` in MXNet's store, or in the copy of it that `MXNET_GLUON_REPO` names."""
    return f"{(os.environ.get('MXNET_GLUON_REPO') or _MXNET_STORE).rstrip('/')}/{path}"


def fetch(
    file: RemoteFile, folder: StrPath, *, companions: Sequence[RemoteFile] = (), progress: bool = True
) -> Path:
    """Return the path of `file` in `folder`. Unless it is there intact, try its mirrors in turn.

    A mirror is retried twice after a transient failure.
    Those `companions` that come in the same archive are unpacked too, so it is downloaded only once. An
    archive that already lies in `folder` is tried first.
    `progress` shows a bar on standard error.
    """
    folder = Path(folder).expanduser()
    if file.is_in(folder):
        return folder / file.name
    failures = []
    for mirror in file.mirrors:
        if mirror.member and (path := folder / mirror.url.rpartition("/")[2]).is_file():
            with open(path, "rb") as archive:
                try:
                    _unpack_all(mirror, file, companions, archive, folder)
                except _MirrorError as error:
                    failures.append(f"  {path}: {error}\n")
                else:
                    return folder / file.name
    present = " The file now there has another checksum." if (folder / file.name).exists() else ""
    remedy = f"put a copy ({file.checksum}) in '{folder}'.{present}"
    require_online(file.name, remedy)
    turns = deque((mirror, 0) for mirror in file.mirrors)
    while turns:
        mirror, tries = turns.popleft()
        if tries:
            time.sleep(transfer.RETRY_PAUSES_SECONDS[tries - 1])
        try:
            _fetch_from(mirror, file, companions, folder, progress)
        except _MirrorError as error:
            if isinstance(error, _TransientError) and tries < len(transfer.RETRY_PAUSES_SECONDS):
                turns.append((mirror, tries + 1))
            else:
                failures.append(f"  {mirror.url}: {error}\n")
        else:
            return folder / file.name
    raise DownloadError(
        f"Cannot download {file.name}:\n{''.join(dict.fromkeys(failures))}Check the connection, or {remedy}"
    )


def _fetch_from(
    mirror: Mirror, file: RemoteFile, companions: Sequence[RemoteFile], folder: Path, progress: bool
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with transfer.received(mirror.url, folder, progress and is_leader()) as received:
            if mirror.member is None:
                _install(file, received, folder)
            else:
                _unpack_all(mirror, file, companions, received, folder)
    except transfer.TransferError as error:
        raise (_TransientError if transfer.is_transient(error.__cause__ or error) else _MirrorError)(
            error
        ) from error


def _unpack_all(
    mirror: Mirror, file: RemoteFile, companions: Sequence[RemoteFile], archive: IO[bytes], folder: Path
) -> None:
    _unpack(file, archive, mirror, folder)
    for companion in companions:
        for source in companion.mirrors:
            if source.url == mirror.url and source.member and not (folder / companion.name).exists():
                with contextlib.suppress(_MirrorError):  # It is reported if somebody asks for it.
                    _unpack(companion, archive, source, folder)


def _unpack(file: RemoteFile, received: IO[bytes], mirror: Mirror, folder: Path) -> None:
    kind, open_member = ("tar", _tar_member) if mirror.url.endswith(".tar.gz") else ("zip", _zip_member)
    received.seek(0)
    try:
        with open_member(received, str(mirror.member)) as content:
            _install(file, content, folder)
    except (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise _MirrorError(f"it is not an intact {kind} archive ({error})") from error


@contextlib.contextmanager
def _zip_member(received: IO[bytes], member: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(received) as archive:
        entry = next((name for name in archive.namelist() if f"/{name}".endswith(f"/{member}")), None)
        if entry is None:
            raise _MirrorError(f"the archive does not hold {member}")
        with archive.open(entry) as content:
            yield content


@contextlib.contextmanager
def _tar_member(received: IO[bytes], member: str) -> Iterator[IO[bytes]]:
    with tarfile.open(fileobj=received, mode="r:gz") as archive:
        entry = next((e for e in archive if e.isfile() and PurePosixPath(e.name).name == member), None)
        if entry is None or (content := archive.extractfile(entry)) is None:
            raise _MirrorError(f"the archive does not hold {member}")
        with content:
            yield content


def _install(file: RemoteFile, content: IO[bytes], folder: Path) -> None:
    if (checksum := file.checksum_of(content)) != file.checksum:
        raise _MirrorError(f"what arrived has the wrong checksum, {checksum}")
    content.seek(0)
    path = folder / file.name
    if path.exists() and not file.is_in(folder):
        _set_aside(file, path)
    with atomic_write(path) as output:
        shutil.copyfileobj(content, output)


def _set_aside(file: RemoteFile, path: Path) -> None:
    # Downloads are atomic, so a different file under this name may well be somebody's own work.
    with open(path, "rb") as content:
        kept = path.with_name(f"{path.name}.{file.checksum_of(content)[-8:]}.old")
    path.replace(kept)
    warnings.warn(f"'{path}' was not the published file. It is kept as '{kept.name}'.", stacklevel=1)
