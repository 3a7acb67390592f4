import hashlib
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gluonlike.errors import ArgumentError, DTypeError, FormatError
from gluonlike.formats.params import read_params, write_params

# What MXNet writes for {"ab": [[1, 2]]} in float32.
MXNET_FILE = bytes.fromhex(
    "1201000000000000 0000000000000000 0100000000000000 c9fa93f9 00000000"
    "02000000 0100000000000000 0200000000000000 01000000 00000000 00000000"
    "0000803f 00000040 0100000000000000 0200000000000000 6162"
)
V1, V2, V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
DTYPES = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"]


def record(head, values=b"", code=0, device=1):
    return head + struct.pack("<iii", device, 0, code) + values


def dense(*shape, version=V2):
    return struct.pack(f"<Iii{len(shape)}q", version, 0, len(shape), *shape)


def file_of(*records, names=()):
    encoded = b"".join(struct.pack("<Q", len(name)) + name for name in names)
    return (
        struct.pack("<3Q", 0x112, 0, len(records))
        + b"".join(records)
        + struct.pack("<Q", len(names))
        + encoded
    )


ONE = record(dense(1), struct.pack("<f", 1))


@pytest.fixture(scope="module")
def read_bytes(tmp_path_factory):
    def read(content):
        path.write_bytes(content)
        return read_params(path)

    path = tmp_path_factory.mktemp("params") / "model.params"
    return read


def test_reads_what_mxnet_writes(read_bytes):
    ((name, array),) = read_bytes(MXNET_FILE).items()
    assert (name, array.dtype, array.tolist()) == ("ab", np.float32, [[1, 2]])
    assert array.flags.writeable
    assert array.flags.c_contiguous


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_writes_the_bytes_that_mxnet_writes(tmp_path, dtype):
    write_params(tmp_path / "a", {"ab": np.array([[1, 2]], dtype)})
    assert (tmp_path / "a").read_bytes() == MXNET_FILE


@pytest.mark.parametrize(
    "head",
    [struct.pack("<3I", 2, 1, 2), struct.pack("<Ii2q", V1, 2, 1, 2), dense(1, 2), dense(1, 2, version=V3)],
    ids=range(4),
)
def test_reads_every_record_version_even_from_a_gpu(read_bytes, head):
    (array,) = read_bytes(file_of(record(head, struct.pack("<2f", 1, 2), device=2)))
    assert array.tolist() == [[1, 2]]


def test_version_3_has_scalars_and_empty_arrays(read_bytes):
    scalar, empty = read_bytes(
        file_of(record(dense(version=V3), struct.pack("<f", 7)), record(dense(0, 3, version=V3)))
    )
    assert (scalar.shape, scalar, empty.shape) == ((), 7, (0, 3))


def test_bfloat16_has_mxnets_code(read_bytes, tmp_path):
    content = file_of(record(dense(2), struct.pack("<2H", 0x3F80, 0xC020), code=12))
    (array,) = read_bytes(content)
    assert (array.dtype.name, array.tolist()) == ("bfloat16", [1, -2.5])
    write_params(tmp_path / "a", [array])
    assert (tmp_path / "a").read_bytes() == content


@pytest.mark.parametrize(("code", "dtype"), list(enumerate(DTYPES)))
def test_each_dtype_has_mxnets_code_and_c_order(tmp_path, code, dtype):
    array = np.arange(6).reshape(2, 3).astype(dtype).T
    write_params(tmp_path / "a", [array])
    assert (tmp_path / "a").read_bytes() == file_of(record(dense(3, 2), array.tobytes("C"), code))
    np.testing.assert_array_equal(read_params(tmp_path / "a")[0], array, strict=True)


def test_a_scalar_is_stored_with_one_axis(tmp_path):
    write_params(tmp_path / "a", [np.float32(1)])
    assert (tmp_path / "a").read_bytes() == file_of(ONE)


def test_every_truncation_is_refused(read_bytes):
    for length in range(1, len(MXNET_FILE)):
        with pytest.raises(FormatError, match=r"model\.params.*cut short"):
            read_bytes(MXNET_FILE[:length])


FAULTS = {
    "is empty": b"",
    "HTML": b"\n<!DOCTYPE html><html>Not found</html>",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n",
    "JSON": b'{"nodes": []}',
    "zip": b"PK\x03\x04" + bytes(30),
    "not an MXNet": b"plain words, and enough of them",
    "10,000,000 arrays": struct.pack("<3Q", 0x112, 0, 10_000_000) + ONE,
    "cut short": file_of(record(dense(10_000, 10_000))),
    "array 2 of 2, of shape .9,.": file_of(record(dense(500_000), bytes(2_000_000)), record(dense(9))),
    "a pickle": b"\x80\x04\x95" + bytes(30),
    "impossible shape": file_of(record(dense(-1, -1), bytes(4))),
    "type code 99": file_of(record(dense(1), bytes(4), code=99)),
    "before it was initialized": file_of(dense(), ONE),
    "2 arrays but 1 names": file_of(ONE, ONE, names=[b"a"]),
    "two arrays are named 'a'": file_of(ONE, ONE, names=[b"a", b"a"]),
    "not UTF-8": file_of(ONE, names=[b"\xff"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_file_is_named_with_its_fault_before_memory_is_spent(read_bytes, fault):
    tracemalloc.start()
    try:
        with pytest.raises(FormatError, match=rf"model\.params.*{fault}"):
            read_bytes(FAULTS[fault])
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, len(MXNET_FILE) - 1), st.integers(0, 255))
def test_a_changed_byte_gives_one_array_or_a_format_error(read_bytes, position, value):
    try:
        arrays = read_bytes(MXNET_FILE[:position] + bytes([value]) + MXNET_FILE[position + 1 :])
    except FormatError:
        return
    assert len(arrays) == 1


@pytest.mark.parametrize(
    ("arrays", "error"),
    [({"a": np.ones(2), "b": np.ones(2, "complex64")}, DTypeError), ({1: np.ones(2)}, ArgumentError)],
)
def test_a_failed_write_keeps_the_old_file(tmp_path, arrays, error):
    (tmp_path / "a").write_bytes(MXNET_FILE)
    with pytest.raises(error):
        write_params(tmp_path / "a", arrays)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [MXNET_FILE]


@pytest.mark.parametrize(
    ("model", "digest_from_mxnet"),
    [
        ("MobileFace_Identification_V1", "dd1ac426521f52c7"),
        ("digit", "f492c78d462d4aa1"),
        ("cifar_resnet20_v1", "17f297bdb9b0f9ae"),
        ("plate_small", "4bfa45cb7f14928a"),
    ],
)
def test_real_checkpoints_read_as_in_mxnet(real_data, model, digest_from_mxnet):
    digest = hashlib.sha256()
    for name, array in read_params(real_data / "checkpoints" / f"{model}-0000.params").items():
        digest.update(f"{name}{array.shape}{array.dtype}".encode() + array.tobytes())
    assert digest.hexdigest()[:16] == digest_from_mxnet
