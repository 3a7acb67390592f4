import subprocess
import sys
from pathlib import Path

import pytest

import gluonlike as mx
from gluonlike.errors import ArgumentError, FormatError, ShapeError
from tests.compat.readers.portable import SHAPE

CLEAN = "0\t3.5\tcats/é 1.png\n1\t-2\t2.png\n"


def pairs(iterator):
    """The label of each image, and its number, which its red channel tells."""
    return [(b.label[0].asscalar(), (b.data[0][0, 0, 0, 0].asscalar() - 5) / 10) for b in iterator]


def listed(content):
    Path("cats").mkdir()
    Path("1.png").rename("cats/é 1.png")
    Path("own.lst").write_bytes(content.encode() if isinstance(content, str) else content)
    return pairs(mx.image.ImageIter(1, SHAPE, path_imglist="own.lst"))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "# From a Mac\n" + CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-16"),
        CLEAN.replace("\t", "  ").encode("utf-8-sig"),
        CLEAN.replace("\n", "\t\t\n\t\t\t\n").replace("/", "\\"),
        '"0"\t"3.5"\t"cats/é 1.png"\n"1.0" "-2e0" "2.png"',
        "7\t3.5\tcats/é 1.png\n7\t-2\t2.png\n",
    ],
)
def test_lists_read_as_people_save_them(content):
    assert listed(content) == [(3.5, 1), (-2, 2)]


@pytest.mark.parametrize(
    ("line", "error", "cause"),
    [
        ("id\tlabel\tfile", FormatError, "the id 'id' is no whole number"),
        ("1\t2,5\t2.png", FormatError, "the label '2,5' is no number"),
        ("1\t\t2.png", FormatError, "a cell is empty"),
        ("1\t2.png", FormatError, "lacks a label"),
        ("1\t1e50\t2.png", FormatError, "float32 cannot hold"),
        ("1\t2\t3\t2.png", ShapeError, "has 2 labels"),
        ("1\t2\tgone.png", FileNotFoundError, "gone.png"),
        ("1\t2\tc.idx", FormatError, "c.idx"),
    ],
)
def test_a_fault_is_named_with_its_line(line, error, cause):
    with pytest.raises(error, match=cause) as caught:
        listed(f"0\t1\t0.png\n{line}\n")
    assert "line 2" in str(caught.value)
    assert "own.lst" in str(caught.value)


def test_a_list_relabels_records_without_an_index():
    iterator = mx.image.ImageIter(1, SHAPE, path_imgrec="c.rec", path_imglist="c.lst")
    assert pairs(iterator) == [(100.5 + i, i) for i in range(5)]


def test_two_labels_for_one_record_are_refused():
    Path("own.lst").write_text("10\t1\ta\n10\t2\tb\n")
    with pytest.raises(FormatError, match="lines 1 and 2 give the id 10 two labels"):
        mx.image.ImageIter(1, SHAPE, path_imgrec="c.rec", path_imglist="own.lst")


def test_shuffling_follows_the_seed_and_keeps_labels_with_their_images():
    def orders():
        mx.random.seed(3)
        iterator = mx.image.ImageIter(1, SHAPE, path_imgrec="c.rec", shuffle=True)
        return [(pairs(iterator), iterator.reset())[0] for _ in range(3)]

    seen = orders()
    assert seen == orders()
    assert len(set(map(tuple, seen))) > 1
    assert all(sorted(order) == [(i, i) for i in range(5)] for order in seen)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ArgumentError, "needs one source"),
        ({"path_imgrec": "c.rec", "rand_miror": True}, ArgumentError, "no option rand_miror"),
        ({"path_imgrec": "c.rec", "num_parts": 6}, ArgumentError, "5 images, too few"),
        ({"imglist": ["0.png"]}, ArgumentError, r"imglist\[0\] should be"),
        (
            {"path_imgrec": "c.rec", "aug_list": [mx.image.ResizeAug(3)]},
            ShapeError,
            r"record 0 .* \(3, 3, 4\)",
        ),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        mx.image.ImageIter(1, SHAPE, **options).next()


def test_all_of_mxnets_paths_lead_to_one_class_which_loads_on_demand(monkeypatch):
    program = """
import sys, gluonlike.image
assert "gluonlike.compat.io" not in sys.modules
gluonlike.alias_mxnet()
from mxnet.image.detection import ImageDetIter
from mxnet.image.image import ImageIter
from mxnet.img import *
from mxnet.io.io import ImageDetRecordIter, LibSVMIter, DataIter
from mxnet.contrib.text.embedding import GloVe
import mxnet as mx
assert ImageDetIter is mx.img.ImageDetIter and DetAugmenter is mx.image.detection.DetAugmenter
assert ImageDetIter.__bases__ == (ImageIter,) and issubclass(ImageIter, DataIter)
"""
    monkeypatch.chdir(Path(mx.__file__).parents[1])
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
