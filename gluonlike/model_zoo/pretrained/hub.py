"""Checked downloads from Hugging Face."""

import hashlib
import time
from pathlib import Path

from gluonlike.data import transfer
from gluonlike.data.download import require_online
from gluonlike.errors import DownloadError

_LAST_RESORT = "copy the cache of another machine."


def hub_file(repository: str, name: str, sha256: str | None, scratch: Path) -> Path:
    """A file of a model: the one in Hugging Face's own cache, or else a download into `scratch`.

    That cache is not written to, since it would keep a corrupt reply. Without `sha256`, the Hub is asked.
    """
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(repository, name)
    by_checksum = {_sha256(cached): Path(cached)} if isinstance(cached, str) else {}
    if sha256 not in by_checksum:
        require_online(f"{name} of {repository}", _LAST_RESORT)
    for pause in (*transfer.RETRY_PAUSES_SECONDS, None):
        try:
            sha256 = sha256 or hub.get_hf_file_metadata(hub.hf_hub_url(repository, name)).etag
            if sha256 in by_checksum:
                return by_checksum[sha256]
            # Unforced, it would copy a damaged file from its cache. Forced, it does not retry.
            path = hub.hf_hub_download(repository, name, local_dir=scratch, force_download=True)
            break
        except Exception as error:  # The classes depend on which HTTP client this version of the library has.
            if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno):
                raise  # The fault is this machine's.
            cause = error if hasattr(error, "response") else error.__cause__ or error
            if pause is None or not transfer.is_transient(cause):
                raise _failure(repository, name, error.__cause__ or error) from error
            time.sleep(pause)
    if (actual := _sha256(path)) != sha256:
        raise _failure(repository, name, f"what arrived has the wrong checksum, sha256:{actual}")
    return Path(path)


def _sha256(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _failure(repository: str, name: str, cause: object) -> DownloadError:
    return DownloadError(
        f"Cannot download {name} of {repository} from Hugging Face:\n  {str(cause).rstrip('.')}.\n"
        f"Check the connection, name a mirror in HF_ENDPOINT, or {_LAST_RESORT}"
    )
