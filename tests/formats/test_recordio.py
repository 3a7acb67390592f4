import io
import pickle
import random
import struct
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gluonlike.recordio import MXIndexedRecordIO, MXRecordIO
from PIL import Image

from gluonlike import recordio
from gluonlike.data import RecordFileDataset
from gluonlike.errors import ArgumentError, DTypeError, FormatError, ShapeError
from tests.formats.recordio_sample import CONTENTS, KEYS, MAGIC, SAMPLE, write_sample

INDEX = SAMPLE.with_suffix(".idx")
HEADER = (0, 1, 2, 3)


def all_records(path):
    with MXRecordIO(path, "r") as reader:
        return list(iter(reader.read, None))


def test_the_files_written_are_mxnets_byte_for_byte(tmp_path):
    write_sample(recordio, tmp_path / "a.rec")
    assert (tmp_path / "a.rec").read_bytes() == SAMPLE.read_bytes()
    assert (tmp_path / "a.idx").read_bytes() == INDEX.read_bytes()


def test_mxnets_file_is_read_in_order_and_by_key():
    assert all_records(SAMPLE)[: len(CONTENTS)] == CONTENTS
    reader = MXIndexedRecordIO(INDEX, SAMPLE, "r")
    assert reader.keys == KEYS
    assert [reader.read_idx(20), reader.read()] == CONTENTS[4:]
    reader.seek(3)
    assert reader.read() == MAGIC
    reader.reset()
    assert reader.read() == b"plain"
    assert recordio.unpack(reader.read_idx(-1)) == ((0, 2.5, 7, 2**63), b"content")
    header, content = recordio.unpack(reader.read_idx(7))
    assert (header.flag, header.label.tolist(), header.id, content) == (3, [1, 2, 3], 8, b"content")
    with pytest.raises(KeyError, match=r"sample\.idx' has no key 99"):
        reader.read_idx(99)


def test_a_dataset_follows_the_index_or_else_scans(tmp_path):
    path = tmp_path / "a.rec"
    path.write_bytes(SAMPLE.read_bytes())
    assert list(RecordFileDataset(path))[:6] == CONTENTS
    path.with_suffix(".idx").write_text("1\t16\n1\t0\n")
    assert list(RecordFileDataset(path)) == [b"", b"plain"]
    (tmp_path / "empty.rec").touch()
    with pytest.raises(FormatError, match="empty"):
        RecordFileDataset(tmp_path / "empty.rec")


def test_a_reader_can_be_pickled_and_shared_by_threads():
    reader = MXIndexedRecordIO(INDEX, SAMPLE, "r")
    reader.read()
    assert pickle.loads(pickle.dumps(reader)).read() == CONTENTS[1]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(reader.read_idx, KEYS[:6] * 50)) == CONTENTS * 50


def test_misuse_is_refused_and_leaves_the_file_whole(tmp_path):
    with MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "w", key_type=str) as writer:
        writer.write_idx("café 1", b"x")
        for mistake, error, message in [
            (lambda: writer.write_idx("a\tb", b"y"), ArgumentError, "tabs"),
            (lambda: writer.write_idx("b", "text"), DTypeError, "Encode"),
            (writer.read, ArgumentError, "flag 'w'"),
            (lambda: pickle.dumps(writer), ArgumentError, "overwrite"),
            (lambda: MXRecordIO(tmp_path / "a.rec", "a"), ArgumentError, "flag must"),
        ]:
            with pytest.raises(error, match=message):
                mistake()
    with pytest.raises(ArgumentError, match="closed"):
        writer.write(b"z")
    assert all_records(tmp_path / "a.rec") == [b"x"]
    assert MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "r", str).idx == {"café 1": 0}


def test_a_write_that_finds_no_room_fails_and_leaves_the_earlier_records_whole(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with MXRecordIO(tmp_path / "a.rec", "w") as writer:
        writer.write(b"first")
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            with pytest.raises(OSError, match=r"a\.rec"):
                writer.write(bytes(200))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        writer.write(b"last")
    assert all_records(tmp_path / "a.rec") == [b"first", b"last"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"\n<!DOCTYPE html>", "HTML"),
        (b"0\t0\n", "not a .rec file"),
        (MAGIC + b"\x01", "cut short"),
        (MAGIC + struct.pack("<I", 2**29 - 1), "cut short"),
        (MAGIC + struct.pack("<I", 1 << 29), "cut short"),
        (MAGIC + struct.pack("<I", 3 << 29), "damaged"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "bad.rec").write_bytes(content)
    with pytest.raises(FormatError, match=rf"bad\.rec.*{message}"):
        all_records(tmp_path / "bad.rec")


@pytest.mark.parametrize("text", ["\ufeff5\t0\r\n1\t16\r\n", "\n5 0\n\n 1   16 ", "5\t0\t\r1\t16\r"])
def test_an_index_is_read_as_editors_save_it(tmp_path, text):
    (tmp_path / "a.idx").write_bytes(text.encode())
    assert MXIndexedRecordIO(tmp_path / "a.idx", SAMPLE, "r").idx == {5: 0, 1: 16}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"5\t0\n1", "line 2 should be"),
        (b"0\t1.0\tcat.jpg\n", "line 1 should be"),
        (b"5\t-4\n", "offset -4"),
        (b"5\t4000\n", "offset 4,000"),
        (b"cat\t0\n", "key_type=str"),
        ("5\t0\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_index_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "a.idx").write_bytes(content)
    with pytest.raises(FormatError, match=rf"a\.idx.*{message}"):
        MXIndexedRecordIO(tmp_path / "a.idx", SAMPLE, "r")


def damaged(content, draws):
    content = bytearray(content)
    for _ in range(draws.randint(1, 3)):
        place = draws.randrange(len(content))
        content[place : place + draws.choice([1, 4])] = draws.randbytes(draws.choice([1, 4]))
    return content[: draws.choice([None, draws.randrange(len(content))])]


def test_fuzzed_files_give_records_or_a_format_error_in_little_memory(tmp_path):
    draws, refused = random.Random(0), 0
    files = {tmp_path / "a.rec": SAMPLE.read_bytes(), tmp_path / "a.idx": INDEX.read_bytes()}
    tracemalloc.start()
    try:
        for _ in range(300):
            victim = draws.choice(list(files))
            for path, content in files.items():
                path.write_bytes(damaged(content, draws) if path == victim else content)
            try:
                records = list(RecordFileDataset(tmp_path / "a.rec")) + all_records(tmp_path / "a.rec")
                for record in records:
                    if len(record) >= 24:
                        recordio.unpack(record)
            except FormatError:
                refused += 1
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 150 < refused < 300
    assert peak < 4 << 20


def test_images_are_packed_from_bgr_and_unpacked_to_it():
    bgra = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    for image in bgra, bgra[..., :3], bgra[..., 0]:
        record = recordio.pack_img(HEADER, image, img_fmt=".png")
        header, restored = recordio.unpack_img(record)
        assert (header, restored.tolist()) == (HEADER, image.tolist())
    assert recordio.unpack_img(record, iscolor=1)[1].shape == (2, 3, 3)
    blue = recordio.pack_img(HEADER, np.full((8, 8, 3), [255.0, 0, 0]))
    with Image.open(io.BytesIO(recordio.unpack(blue)[1])) as stored:
        assert stored.format == "JPEG"
        np.testing.assert_allclose(stored.getpixel((0, 0)), [0, 0, 255], atol=2)
    np.testing.assert_allclose(recordio.unpack_img(blue, iscolor=0)[1], np.full((8, 8), 0.114 * 255), atol=1)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: recordio.pack((0, "cat", 0, 0), b""), ArgumentError, "numbers"),
        (lambda: recordio.pack((0, 1, -1, 0), b""), ArgumentError, "whole ids"),
        (lambda: recordio.unpack(b"short"), FormatError, "5 bytes"),
        (lambda: recordio.unpack(b"\xff" * 24), FormatError, "4,294,967,295 labels"),
        (lambda: recordio.unpack_img(recordio.pack(HEADER, b"text")), FormatError, "id 2"),
        (lambda: recordio.pack_img(HEADER, np.zeros((3, 8, 8))), ShapeError, "channels"),
        (lambda: recordio.pack_img(HEADER, np.full((8, 8), 300)), DTypeError, "0 to 255"),
        (lambda: recordio.pack_img(HEADER, np.zeros((8, 8)), img_fmt=".gif"), ArgumentError, "img_fmt"),
    ],
)
def test_what_cannot_be_packed_or_unpacked_is_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()
