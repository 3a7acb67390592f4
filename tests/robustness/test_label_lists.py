"""Lists of labels as editors and spreadsheets save them."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike.errors import FormatError

CLEAN = "0\t3.5\tcats/a b.png\n1\t-2\tdogs/é.png\n"


@pytest.fixture
def labels_from(tmp_path):
    with mx.recordio.MXRecordIO(tmp_path / "images.rec", "w") as writer:
        for number in range(2):
            writer.write(
                mx.recordio.pack_img((0, 0, number, 0), np.zeros((2, 2, 3), "uint8"), img_fmt=".png")
            )

    def read(content):
        (tmp_path / "images.lst").write_bytes(content)
        files = {"path_imgrec": tmp_path / "images.rec", "path_imglist": tmp_path / "images.lst"}
        (batch,) = mx.io.ImageRecordIter(**files, data_shape=(3, 2, 2), batch_size=2)
        return batch.label[0].asnumpy().tolist()

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-16"),
        CLEAN.replace("\t", "  ").encode("utf-8-sig"),
        b'"0"\t"3.5"\t"a b.png"\n"1"\t"-2"\t"c.png"',
        b"0.0\t3.5\ta.png\n1.0\t-2.0\tc.png\n",
    ],
)
def test_variants_give_the_clean_labels(labels_from, content):
    assert labels_from(content) == [3.5, -2]


@pytest.mark.parametrize("line", ["1\t2,5\ta.png", "1\t\ta.png", "1.5\t2\ta.png", "id\tlabel\tfile"])
def test_a_line_that_cannot_be_read_is_named(labels_from, line):
    with pytest.raises(FormatError, match=r"images\.lst.*line 2"):
        labels_from(f"0\t1\tb.png\n{line}\n".encode())
