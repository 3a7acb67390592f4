import hashlib
import io
import zipfile

import pytest

from gluonlike.data.download import Mirror, RemoteFile, fetch
from gluonlike.errors import DownloadError

CONTENT = b"some words\n" * 1000


def remote(server, *addresses, name="a.txt", member=None):
    mirrors = [Mirror(f"{server.url}/{address}", member) for address in addresses]
    return RemoteFile(name, f"sha256:{hashlib.sha256(CONTENT).hexdigest()}", mirrors)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("address", ["good", "unsized"])
def test_a_file_is_downloaded_once(server, tmp_path, address):
    server.files[address] = CONTENT
    for _ in range(2):
        assert fetch(remote(server, address), tmp_path / "new").read_bytes() == CONTENT
    assert server.requests == [address]


@pytest.mark.parametrize("progress", [True, False])
def test_the_progress_bar_goes_to_standard_error(server, tmp_path, capsys, progress):
    server.files["good"] = CONTENT
    fetch(remote(server, "good"), tmp_path, progress=progress)
    output, errors = capsys.readouterr()
    assert (output, "good:" in errors) == ("", progress)


def test_mirrors_are_tried_in_turn_until_one_works(server, tmp_path):
    server.files.update(wrong=b"<html>", cut=CONTENT, good=CONTENT)
    assert fetch(remote(server, "missing", "wrong", "cut", "good", "spare"), tmp_path).read_bytes() == CONTENT
    assert server.requests == ["missing", "wrong", "cut", "good"]


def test_failure_lists_each_cause_and_leaves_the_folder_as_it_was(server, tmp_path):
    server.files["wrong"] = b"<html>"
    (tmp_path / "a.txt").write_text("mine")
    with pytest.raises(DownloadError, match=r"(?s)a\.txt.*missing: 404.*wrong: .*checksum.*put a copy"):
        fetch(remote(server, "missing", "wrong"), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_different_local_file_is_kept_aside(server, tmp_path):
    server.files["good"] = CONTENT
    (tmp_path / "a.txt").write_text("mine")
    with pytest.warns(UserWarning, match="kept as"):
        assert fetch(remote(server, "good"), tmp_path).read_bytes() == CONTENT
    assert [path.read_text() for path in tmp_path.glob("*.old")] == ["mine"]


def test_one_archive_supplies_its_intact_companions_and_nothing_else(server, tmp_path):
    server.files["all.zip"] = zipped({"x/a": CONTENT, "x/b": CONTENT, "x/c": b"wrong", "x/other": b""})
    files = [remote(server, "all.zip", name=name, member=f"x/{name}") for name in "abc"]
    fetch(files[0], tmp_path, companions=files)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": CONTENT, "b": CONTENT}
    assert server.requests == ["all.zip"]


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (b"<html>", "not an intact zip"),
        (zipped({"b": CONTENT}), "does not hold a"),
        (zipped({"a": b"x"}), "checksum"),
    ],
    ids=["page", "member", "content"],
)
def test_a_bad_archive_is_explained(server, tmp_path, archive, cause):
    server.files["all.zip"] = archive
    with pytest.raises(DownloadError, match=cause):
        fetch(remote(server, "all.zip", member="a"), tmp_path)
    assert not list(tmp_path.iterdir())


def test_offline_nothing_is_requested_and_files_at_hand_are_used(server, tmp_path, monkeypatch):
    server.files["good"] = CONTENT
    monkeypatch.setenv("GLUONLIKE_OFFLINE", "1")
    with pytest.raises(DownloadError, match=r"a\.txt: GLUONLIKE_OFFLINE is set.*put a copy"):
        fetch(remote(server, "good"), tmp_path)
    (tmp_path / "a.zip").write_bytes(zipped({"inner": CONTENT}))
    assert fetch(remote(server, "a.zip", member="inner"), tmp_path).read_bytes() == CONTENT
    assert fetch(remote(server, "good"), tmp_path).read_bytes() == CONTENT
    assert server.requests == []


@pytest.mark.parametrize("value", ["", "0"])
def test_an_empty_or_zero_offline_switch_is_off(server, tmp_path, monkeypatch, value):
    server.files["good"] = CONTENT
    monkeypatch.setenv("GLUONLIKE_OFFLINE", value)
    assert fetch(remote(server, "good"), tmp_path).read_bytes() == CONTENT
