import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import nd, nn
from gluonlike.errors import ArgumentError, CheckpointError, FormatError
from tests.array.sparse import scenarios


def saved(tmp_path, array):
    nd.save(tmp_path / "saved.params", array)
    return (tmp_path / "saved.params").read_bytes()


def test_the_file_is_byte_for_byte_mxnets(mxnet, tmp_path):
    assert saved(tmp_path, scenarios.saved_arrays(mx)) == mxnet["arrays file"].tobytes()


def test_mxnets_files_load(mxnet):
    named, zeros = (nd.load_frombuffer(mxnet[f"{name} file"].tobytes()) for name in ("arrays", "zeros"))
    expected = [*scenarios.saved_arrays(mx).values(), *scenarios.saved_zeros(mx)]
    for actual, array in zip([*named.values(), *zeros], expected, strict=True):
        assert actual.stype == array.stype
        assert_array_equal(actual.asnumpy(), array.asnumpy(), strict=True)


def test_training_resumes_from_mxnets_sparse_checkpoint(mxnet, tmp_path):
    net, trainer = scenarios.begun(mx, "SparseEmbedding", "adam")
    for name, load in ("parameters", net.load_parameters), ("states", trainer.load_states):
        mxnet[f"{name} file"].tofile(tmp_path / name)
        load(tmp_path / name)
    table = scenarios.train(mx, net, trainer, scenarios.BATCHES[2:])
    assert_allclose(table, mxnet["SparseEmbedding adam"], atol=1e-5)


def test_values_are_counted_by_their_indices_not_by_the_header(tmp_path):
    content = saved(tmp_path, nd.sparse.row_sparse_array(([[5, 6]], [2]), (3, 2)))
    stale = content.replace(struct.pack("<iqq", 2, 1, 2), struct.pack("<iqq", 2, 0, 2))
    assert stale != content
    assert nd.load_frombuffer(stale)[0].asnumpy().tolist() == [[0, 0], [0, 0], [5, 6]]


@pytest.mark.parametrize(
    ("stype", "intact", "damaged", "message"),
    [
        ("row_sparse", (1, 3), (1, 4), "row index 4"),
        ("row_sparse", (1, 3), (-1, 3), "row index -1"),
        ("row_sparse", (1, 3), (3, 3), "more than once"),
        ("row_sparse", (4, 3), (-4, 3), "cannot have the shape"),
        ("row_sparse", (4, 3), (4, 2**40), "cut short"),
        ("csr", (0, 0, 2, 2, 4), (0, 3, 2, 2, 4), "indptr must rise"),
        ("csr", (0, 0, 2, 2, 4), (0, 0, 2, 2, 9), "indptr must rise"),
        ("csr", (0, 1, 1, 2), (0, 1, 1, 3), "column index 3"),
        ("csr", (4, 3), (2**40, 3), "need an indptr"),
    ],
)
def test_damaged_sizes_and_indices_are_refused(stype, intact, damaged, message, tmp_path):
    content = saved(tmp_path, nd.array(scenarios.FIRST).tostype(stype))
    before, _, after = content.rpartition(np.int64(intact).tobytes())
    with pytest.raises(FormatError, match=message):
        nd.load_frombuffer(before + np.int64(damaged).tobytes() + after)


@pytest.mark.parametrize("stype", ["row_sparse", "csr"])
def test_any_cut_or_changed_byte_gives_a_format_error_or_valid_indices(stype, tmp_path):
    content = saved(tmp_path, nd.array(scenarios.FIRST).tostype(stype))
    for place in range(len(content)):
        with pytest.raises(FormatError):
            nd.load_frombuffer(content[:place])
        for byte in b"\0", b"\1", b"\x7f", b"\xff":
            try:
                arrays = nd.load_frombuffer(content[:place] + byte + content[place + 1 :])
            except FormatError:
                continue
            for array in (each for each in arrays if each.stype != "default"):
                assert all(
                    0 <= index < array.shape[array.stype == "csr"] for index in array.indices.asnumpy()
                )


def test_a_checkpoints_shape_is_checked_before_it_is_made_dense(tmp_path):
    nd.save(tmp_path / "huge.params", {"weight": nd.sparse.zeros("row_sparse", (2**50, 3))})
    with pytest.raises(CheckpointError, match="does not fit"):
        nn.Embedding(8, 3).load_parameters(tmp_path / "huge.params")


def test_safetensors_refuses_sparse_arrays(tmp_path):
    with pytest.raises(ArgumentError, match="cannot hold the csr array 'a'"):
        nd.save(tmp_path / "a.safetensors", {"a": nd.sparse.zeros("csr", (2, 2))})
    assert list(tmp_path.iterdir()) == []
