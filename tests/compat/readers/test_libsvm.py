import gzip
from pathlib import Path

import numpy as np
import pytest

import gluonlike as mx
from gluonlike.errors import ArgumentError, FormatError

CLEAN = "1 0:0.5 2:3\n-2\n"


def read(content, **options):
    Path("own.svm").write_bytes(content.encode() if isinstance(content, str) else content)
    (batch,) = mx.io.LibSVMIter(data_libsvm="own.svm", data_shape=3, batch_size=2, **options)
    return batch


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", " \r\n\r\n").encode("utf-16"),
        CLEAN.replace(" ", "\t").encode("utf-8-sig"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "# Made by hand\n +1.0  2:3e0 0:.5 # unsorted\n\t\n-2 qid:4",
    ],
)
def test_files_read_as_people_save_them(content):
    batch = read(content)
    assert batch.data[0].indices.asnumpy().tolist() == [0, 2]
    assert batch.data[0].asnumpy().tolist() == [[0.5, 0, 3], [0, 0, 0]]
    assert batch.label[0].asnumpy().tolist() == [1, -2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 3:1", "index 3, but data_shape is .* counts from 1"),
        ("1 1:1 1:2", "index 1 twice"),
        ("1 1:0,5", "'0,5'.*decimal point"),
        ("1 1:1 2", "'2' is not index:value"),
        ("1 1:2:1", "'1:2:1' is not index:value"),
        ("1 -1:2", "'-1:2' is not index:value"),
        ("1 1:", "'1:' is not index:value"),
        ("0:1 1:2", "not with a label alone"),
        ("cat 1:2", "'cat'"),
        ("1 1:1e50", "float32 cannot hold"),
    ],
)
def test_a_fault_is_named_with_its_line(line, cause):
    with pytest.raises(FormatError, match=rf"'own\.svm': line 3 .*{cause}"):
        read(f"1 0:1\n\n{line}\n")


def test_a_label_file_must_match():
    with pytest.raises(FormatError, match=r"'b\.svm': it has 5 rows, but 'own\.svm' has 2"):
        read(CLEAN, label_libsvm="b.svm", label_shape=2)
    with pytest.raises(ArgumentError, match="go together"):
        read(CLEAN, label_libsvm="b.svm")


def test_float64_keeps_its_digits():
    assert read("1 0:0.1\n2\n", dtype="float64").data[0].asnumpy()[0, 0] == np.float64(0.1)


def test_the_parts_of_a_folder_hold_each_row_once_in_every_pass_without_round_batch():
    Path("rows").mkdir()
    for name, labels in ("b", range(4, 7)), ("a", range(4)):
        Path("rows", name).write_text("".join(f"{label} {label}:1\n" for label in labels))
    options = {"data_libsvm": "rows", "data_shape": 7, "batch_size": 2, "round_batch": False, "num_parts": 2}
    parts = [mx.io.LibSVMIter(**options, part_index=part) for part in range(2)]
    for _ in range(2):
        rows = [batch.data[0].asnumpy()[: 2 - batch.pad] for part in parts for batch in part]
        np.testing.assert_array_equal(np.concatenate(rows), np.eye(7))
        for part in parts:
            part.reset()
