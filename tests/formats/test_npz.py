"""The files of MXNet 2.0.0b1, which scripts/record_other_mxnets.py recorded."""

import io
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gluonlike import nd, nn
from gluonlike.cli import main
from gluonlike.errors import FormatError

with np.load(Path(__file__).with_name("recorded") / "mxnet2.npz") as archive:
    FILES = {name: content.tobytes() for name, content in archive.items()}
MATRIX = [[0, 0, 0], [4, 0, 5]]


@pytest.mark.parametrize("container", ["", ".npz"])
@pytest.mark.parametrize(
    ("stored", "dtype", "values"),
    [
        ("int16", "int32", [-(2**15), 2**15 - 1]),
        ("uint16", "int32", [0, 2**16 - 1]),
        ("uint32", "int64", [0, 2**32 - 1]),
        ("uint64", "int64", [0, 2**63 - 1]),
    ],
)
def test_further_integer_types_keep_their_values(container, stored, dtype, values):
    loaded = nd.load_frombuffer(FILES[stored + container])["a"]
    assert_array_equal(loaded.asnumpy(), np.array(values, dtype), strict=True)


def test_a_block_loads_its_parameters_and_inspect_lists_them(tmp_path, capsys):
    (path := tmp_path / "net.params").write_bytes(FILES["dense"])
    (net := nn.Dense(2)).load_parameters(path)
    assert net(nd.ones((1, 3))).asnumpy().tolist() == [[0, 9]]
    assert main(["inspect", str(path)]) == 0
    assert "2 arrays of 8 numbers" in capsys.readouterr().out


def test_sparse_arrays_stay_sparse():
    loaded = {
        name: (a.stype, a.asnumpy().tolist()) for name, a in nd.load_frombuffer(FILES["sparse"]).items()
    }
    assert loaded == {stype: (stype, MATRIX) for stype in ("csr", "row_sparse")}


def saved(array, save=np.savez):
    save(file := io.BytesIO(), w=array)
    return file.getvalue()


def test_any_memory_order_and_byte_order_is_read():
    assert nd.load_frombuffer(saved(np.array(MATRIX, ">f4", order="F")))["w"].asnumpy().tolist() == MATRIX


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(np.array([2**63], "uint64")), "too large for int64"),
        (saved(np.ones(1, complex)), "'w' is complex128"),
        (saved(np.array([print])), "damaged or not as MXNet"),
        (saved(np.ones(9), np.savez_compressed), "w.npy is compressed"),
        (FILES["dense"][:-30], "cut short"),
    ],
    ids=["uint64", "complex", "pickle", "compressed", "cut"],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(FormatError, match=message):
        nd.load_frombuffer(content)


def test_a_changed_byte_gives_the_same_values_or_a_format_error():
    content = FILES["dense"]
    for position in range(len(content)):
        try:
            arrays = nd.load_frombuffer(content[:position] + b"\xff" + content[position + 1 :])
        except FormatError:
            continue
        assert {name: a.asnumpy().tolist() for name, a in arrays.items()} == {
            "weight": MATRIX,
            "bias": [0, 0],
        }
