import gzip
import hashlib
from pathlib import Path

import pytest

from gluonlike.data.download import Mirror, RemoteFile, fetch
from gluonlike.errors import DownloadError
from gluonlike.training.utils import check_sha1, download
from tests.data.conftest import loopback_only, server  # noqa: F401

CONTENT = b"weights" * 100
SHA1 = hashlib.sha1(CONTENT).hexdigest()


def test_a_file_is_fetched_only_when_it_is_missing_or_wrong(server, tmp_path):  # noqa: F811
    server.files["net"], url, path = CONTENT, f"{server.url}/net", tmp_path / "net"
    assert download(url, tmp_path) == download(url, path, sha1_hash=SHA1) == str(path)
    assert server.requests == ["net"]
    path.write_bytes(b"other")
    assert not check_sha1(download(url, path), SHA1)
    assert check_sha1(download(url, path, sha1_hash=SHA1), SHA1)
    download(url, tmp_path / "new" / "name")
    download(url, path, overwrite=True)
    assert (tmp_path / "new" / "name").read_bytes() == CONTENT
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("name", "sha1", "message"), [("absent", None, "404"), ("cut", None, "Incomplete"), ("net", "00", SHA1)]
)
def test_a_failure_is_retried_and_leaves_the_old_file(server, tmp_path, name, sha1, message):  # noqa: F811
    server.files.update(cut=CONTENT, net=CONTENT)
    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(DownloadError, match=f"{name}.*3 attempts.*{message}"):
        download(f"{server.url}/{name}", tmp_path / "file", overwrite=True, sha1_hash=sha1, retries=2)
    assert len(server.requests) == 3
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_offline_nothing_is_requested(server, tmp_path, monkeypatch):  # noqa: F811
    server.files["net"], url = CONTENT, f"{server.url}/net"
    monkeypatch.setenv("GLUONLIKE_OFFLINE", "1")
    with pytest.raises(DownloadError, match="GLUONLIKE_OFFLINE is set"):
        download(url, tmp_path)
    (tmp_path / "net").write_bytes(CONTENT)
    assert download(url, tmp_path, sha1_hash=SHA1) == str(tmp_path / "net")
    assert server.requests == []


PACKED = gzip.compress(CONTENT)


@pytest.mark.parametrize(
    ("name", "sent", "expected"),
    [
        ("encoded.gz", PACKED, PACKED),
        ("encoded-again.gz", gzip.compress(PACKED), PACKED),
        ("encoded.txt", PACKED, CONTENT),
    ],
    ids=["its own", "again", "on the way"],
)
def test_only_compression_that_the_server_added_is_undone(server, tmp_path, name, sent, expected):  # noqa: F811
    server.files[name], url = sent, f"{server.url}/{name}"
    assert Path(download(url, tmp_path)).read_bytes() == expected
    file = RemoteFile("checked", f"sha1:{hashlib.sha1(expected).hexdigest()}", [Mirror(url)])
    assert fetch(file, tmp_path).read_bytes() == expected
