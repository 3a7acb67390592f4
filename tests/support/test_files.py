import errno
import os
import stat

import pytest

from gluonlike.support.files import atomic_write

needs_pipes = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")


def write(path, then=None):
    with atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        if then is not None:
            raise then


@pytest.fixture
def old_file(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    return path


def test_the_old_file_stands_until_the_block_ends(old_file):
    with atomic_write(old_file) as file:
        file.write(b"new")
        file.flush()
        assert old_file.read_bytes() == b"old"
    assert old_file.read_bytes() == b"new"
    assert os.listdir(old_file.parent) == ["model"]


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt, OSError])
def test_a_failure_keeps_the_old_file_and_leaves_no_partial_one(old_file, failure):
    with pytest.raises(failure):
        write(old_file, then=failure())
    assert old_file.read_bytes() == b"old"
    assert os.listdir(old_file.parent) == ["model"]


def test_a_full_disk_is_reported_under_the_name_asked_for(tmp_path):
    with pytest.raises(OSError, match="No space") as caught:
        write(tmp_path / "model", then=OSError(errno.ENOSPC, "No space left on device"))
    assert caught.value.filename == str(tmp_path / "model")
    assert os.listdir(tmp_path) == []


@needs_pipes
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe)
        assert reader.read() == b"new"
    assert pipe.is_fifo()
    assert os.listdir(tmp_path) == ["pipe"]


@needs_pipes
def test_the_null_device_is_written_to_and_not_replaced():
    with atomic_write(os.devnull) as file:
        # Checked inside the block, so that a fault fails before it can replace the real device.
        assert stat.S_ISCHR(os.fstat(file.fileno()).st_mode)
        file.write(b"new")
    assert stat.S_ISCHR(os.stat(os.devnull).st_mode)
