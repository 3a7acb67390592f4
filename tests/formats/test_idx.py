import gzip
import struct
import tracemalloc

import numpy as np
import pytest

from gluonlike.errors import FormatError
from gluonlike.formats.idx import read_idx

GOOD = bytes.fromhex("0000 08 02 00000002 00000003 0102030405ff")


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "digits.idx").write_bytes(content)
        return read_idx(tmp_path / "digits.idx")

    return read


@pytest.mark.parametrize("store", [bytes, gzip.compress])
def test_bytes_come_in_rows(read, store):
    np.testing.assert_array_equal(read(store(GOOD)), np.uint8([[1, 2, 3], [4, 5, 255]]), strict=True)


@pytest.mark.parametrize(
    ("code", "letter"), [(0x09, "b"), (0x0B, "h"), (0x0C, "i"), (0x0D, "f"), (0x0E, "d")]
)
def test_wider_types_are_big_endian(read, code, letter):
    content = struct.pack(f">HBBI2{letter}", 0, code, 1, 2, -3, 100)
    np.testing.assert_array_equal(read(content), np.array([-3, 100], letter), strict=True)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"\x89PNG", "two zero bytes"),
        (GOOD[:3] + b"\xff", "255 dimensions"),
        (GOOD[:9], "header"),
        (GOOD[:-1], "takes 6 bytes, and it has 5"),
        (GOOD + b"\0", "goes on"),
        (gzip.compress(GOOD)[:-3], "gzip"),
        (gzip.compress(GOOD)[:-8] + bytes(8), "gzip"),
        (struct.pack(">I3I", 0x803, 60000, 28, 28), "more than it can hold"),
        (struct.pack(">I4I", 0x804, 0, *[2**32 - 1] * 3), "more than it can hold"),
        (
            gzip.compress(struct.pack(">II", 0x801, 10**8) + np.random.default_rng(0).bytes(10**5)),
            "cut short",
        ),
        (gzip.compress(GOOD + bytes(10**7)), "goes on"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault_and_costs_no_memory(read, content, fault):
    tracemalloc.start()
    try:
        with pytest.raises(FormatError, match=f"digits.idx.*{fault}"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()


def test_fuzzed_files_are_refused_or_read_whole(read):
    random, refused = np.random.default_rng(0), 0
    for _ in range(300):
        stage = random.choice(["plain", "before gzip", "after gzip"])
        content = bytearray(gzip.compress(GOOD, mtime=0) if stage == "after gzip" else GOOD)
        for _ in range(random.integers(1, 4)):
            start = random.integers(len(content) + 1)
            content[start : start + random.choice([0, 1, 1, 1, 99])] = [random.choice([0, 1, 8, 13, 255])]
        try:
            array = read(gzip.compress(content) if stage == "before gzip" else content)
        except FormatError:
            refused += 1
            continue
        stored = GOOD if stage == "after gzip" else content
        assert array.astype(array.dtype.newbyteorder(">")).tobytes() == stored[4 + 4 * array.ndim :]
    assert 150 < refused < 300
