import colorsys
import gzip
import pickle

import numpy as np
import pytest

import gluonlike as mx
from gluonlike.compat.io.augmentation import shift_hsl
from gluonlike.errors import ArgumentError, FormatError, ShapeError
from tests.compat.io.portable import IMAGES, write_mnist


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def labels(iterator):
    seen = [int(label) for batch in iterator for label in batch.label[0].asnumpy()]
    iterator.reset()
    return seen


def images(**options):
    return mx.io.ImageRecordIter(
        **{"path_imgrec": IMAGES, "data_shape": (3, 5, 5), "batch_size": 5} | options
    )


def table(tmp_path, content, **options):
    (tmp_path / "a.csv").write_bytes(content)
    return mx.io.CSVIter(data_csv="a.csv", data_shape=(2,), **{"batch_size": 2} | options)


def test_a_description_is_a_pair_that_keeps_its_type_and_layout():
    description = pickle.loads(pickle.dumps(mx.io.DataDesc("x", (1, 2), "int32", "TN")))
    assert (description, repr(description)) == (("x", (1, 2)), "DataDesc[x,(1, 2),int32,TN]")
    assert mx.io.DataDesc.get_list([("x", (1,))], [("x", "uint8")])[0].dtype == "uint8"
    assert str(mx.io.DataBatch([mx.nd.ones(2)])) == "DataBatch: data shapes: [(2,)] label shapes: None"


def test_shuffling_keeps_pairs_together_and_rolling_over_loses_nothing():
    mx.random.seed(0)
    iterator = mx.io.NDArrayIter(np.arange(7) * 2, np.arange(7), 3, True, "roll_over")
    assert all((batch.data[0] == batch.label[0] * 2).min() for batch in iterator)
    iterator.hard_reset()
    seen = np.concatenate([labels(iterator) for _ in range(3)]).reshape(3, 7).tolist()
    assert [sorted(order) for order in seen] == [list(range(7))] * 3
    assert seen[0] != seen[1]


def test_samples_roll_over_until_they_fill_a_batch():
    iterator = mx.io.NDArrayIter(np.zeros(2), np.arange(2), 5, last_batch_handle="roll_over")
    assert [labels(iterator) for _ in range(3)] == [[], [], [0, 1, 0, 1, 0]]


def test_a_time_major_layout_counts_samples_along_its_own_axis():
    iterator = mx.io.NDArrayIter(np.zeros((3, 4)), np.arange(4), 2, layout="TN")
    assert (iterator.provide_data[0].shape, labels(iterator)) == ((3, 2), [0, 1, 2, 3])


def test_a_loaders_short_batch_is_filled_with_zeros():
    _, last = mx.contrib.io.DataLoaderIter(mx.data.DataLoader([([i], i) for i in range(3)], 2))
    assert (last.data[0].asnumpy().tolist(), last.label[0].asnumpy().tolist(), last.pad) == (
        [[2], [0]],
        [2, 0],
        1,
    )


def test_an_error_in_a_prefetched_iterator_reaches_the_loop():
    class Failing(mx.io.DataIter):
        provide_data, provide_label = [("data", (1,))], None

        def next(self):
            raise OSError("the cause")

    with pytest.raises(OSError, match="the cause"):
        mx.io.PrefetchingIter(Failing()).next()


@pytest.mark.parametrize(
    "content",
    [
        b"1,2.5\n3,4",
        b"1;2.5\n3;4",
        b"1\t2.5\n3\t4",
        b"\xef\xbb\xbf1,2.5\r\n3,4\r\n",
        b'\n"1", 2.5,,\n\n+3,4e0,,\n\n',
        "1,2.5\n3,4\n".encode("utf-16"),
        gzip.compress(b"1,2.5\r3,4\r", mtime=0),
    ],
    ids=["plain", "semicolons", "tabs", "windows", "spreadsheet", "utf-16", "gzip"],
)
def test_a_table_is_read_as_people_save_it(tmp_path, content):
    assert [batch.data[0].asnumpy().tolist() for batch in table(tmp_path, content)] == [[[1, 2.5], [3, 4]]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows"),
        (b"x,y\n1,2\n", "line 1 .*'x'.*no header"),
        (b"1,2\n\n3,four\n5,6\n", "line 3 .*'four'"),
        (b"1,2\n3\n", "line 2 .*1 cells.*needs 2"),
        (b"1,2\n,4\n", "line 2 .*empty cells"),
        (b"1,5;2\n", "line 1 .*'1,5' is no number.*decimal point"),
        (b"1,2\n,\n3,4\n", "line 2 .*a cell is empty"),
        (b"1;2\n3;4\n;;;\n", "line 3 .*a cell is empty"),
        (b"1\t2\n\t\n3\t4\n", "line 2 .*a cell is empty"),
        (b'1,2\n"",""\n', "line 2 .*a cell is empty"),
        (b"1\t2\n\t3\t4\n", "line 2 .*3 cells"),
        (b'1,2\n"1,000",2\n', "line 2 .*'1,000' is no number"),
        (b"1,2\n3,1e39\n", "line 2 .*float32 cannot hold 1e39"),
    ],
)
def test_a_bad_table_is_named_with_the_line(tmp_path, content, message):
    with pytest.raises(FormatError, match=rf"a\.csv.*{message}"):
        table(tmp_path, content)


def test_whole_numbers_may_be_written_with_a_point_or_an_exponent(tmp_path):
    def values(content, dtype):
        return table(tmp_path, content, dtype=dtype).next().data[0].asnumpy().tolist()

    assert values(b"1.0,-2\n1e2,4.000000000000000000e+00\n", "int32") == [[1, -2], [100, 4]]
    assert values(b"9007199254740993.0,0\n9007199254740993,0\n", "int64") == [[2**53 + 1, 0]] * 2
    assert values(b"0,1\n1.0,0.0\n", "bool") == [[False, True], [True, False]]


@pytest.mark.parametrize(
    ("cell", "dtype"),
    [
        ("2.7", "int32"),
        ("256", "uint8"),
        ("-1", "uint8"),
        ("nan", "int64"),
        ("2", "bool"),
        ("70000", "float16"),
    ],
)
def test_a_number_is_not_changed_to_fit_the_type(tmp_path, cell, dtype):
    with pytest.raises(FormatError, match=f"line 2 .*{dtype} cannot hold {cell}"):
        table(tmp_path, f"1,0\n1,{cell}\n".encode(), dtype=dtype)


def test_a_point_that_may_mark_thousands_is_not_read_as_a_decimal_one(tmp_path):
    with pytest.raises(FormatError, match=r"line 2 .*7\.000 may mark thousands"):
        table(tmp_path, b"1.0;2\n7.000;8\n", dtype="int32")


def test_a_table_needs_a_label_for_each_row(tmp_path):
    (tmp_path / "labels.csv").write_text("1\n")
    with pytest.raises(FormatError, match=r"1 rows, but 'a\.csv' has 2"):
        table(tmp_path, b"1,2\n3,4\n", label_csv="labels.csv")


def test_a_folder_of_tables_is_read_in_order(tmp_path):
    for name in "21":
        (tmp_path / name).write_text(name)
    assert mx.io.CSVIter(data_csv=tmp_path, data_shape=1, batch_size=2).next().data[0].asnumpy().tolist() == [
        [1],
        [2],
    ]


def test_mnist_is_shuffled_once_by_its_seed():
    write_mnist()
    first, second = (mx.io.MNISTIter(image="images", label="labels", batch_size=7, seed=s) for s in (1, 2))
    assert labels(first) == labels(first) != labels(second)
    assert sorted(labels(first)) == list(range(7))
    with pytest.raises(FormatError, match="one label for each"):
        mx.io.MNISTIter(image="labels", label="images")


def test_without_round_batch_every_pass_is_whole_and_reports_its_padding():
    iterator = images(batch_size=2, round_batch=False)
    assert labels(iterator) == labels(iterator) == [0, 1, 2, 3, 4, 0]
    assert [batch.pad for batch in iterator] == [0, 0, 1]


def test_images_are_shuffled_anew_and_parts_cover_them_all():
    shuffled = images(shuffle=True)
    first, second = labels(shuffled), labels(shuffled)
    assert first == labels(images(shuffle=True)) != second
    assert sorted(first) == sorted(second) == [0, 1, 2, 3, 4]
    assert [labels(images(batch_size=1, num_parts=2, part_index=i)) for i in range(2)] == [[0, 1], [2, 3, 4]]


def test_the_uint8_iterator_gives_the_stored_bytes():
    (batch,) = mx.io.ImageRecordUInt8Iter(path_imgrec=IMAGES, data_shape=(3, 12, 16), batch_size=5)
    assert (batch.data[0].dtype, batch.data[0].asnumpy()[1, :, 2, 3].tolist()) == (np.uint8, [100, 21, 32])


def test_augmentation_follows_its_own_seed_or_the_global_one():
    def drawn(global_seed, **options):
        mx.random.seed(global_seed)
        iterator = images(batch_size=1, rand_crop=True, rand_mirror=True, **options)
        return [batch.data[0].asnumpy().tolist() for batch in iterator]

    assert drawn(1, preprocess_threads=1) == drawn(1, preprocess_threads=3) != drawn(2)
    assert drawn(1, seed_aug=5) == drawn(2, seed_aug=5) != drawn(1, seed_aug=6)


@pytest.mark.parametrize(
    ("options", "channel", "lowest", "highest"),
    [
        ({"brightness": 0.5}, 0, 51, 149),
        ({"contrast": 0.5}, 0, 81, 119),
        ({"saturation": 0.5}, 0, 81, 119),
        ({"pca_noise": 0.1}, 0, 91, 109),
        ({"random_h": 20}, 2, 50, 100),
        ({"random_s": 40}, 0, 89, 111),
        ({"random_l": 40}, 0, 55, 148),
        ({"max_random_contrast": 0.5}, 0, 51, 149),
        ({"max_random_illumination": 20}, 0, 80, 120),
        ({"max_rotate_angle": 30}, 1, 46, 56),
        ({"max_shear_ratio": 0.3}, 2, 67, 73),
        ({"rand_crop": True}, 2, 20, 130),
        ({"random_resized_crop": True, "min_random_area": 0.2, "max_aspect_ratio": 0.25}, 2, 25, 120),
    ],
    ids=str,
)
def test_random_changes_span_what_mxnets_do(tmp_path, options, channel, lowest, highest):
    """The limits are those of the first image's middle pixel in 200 passes of MXNet 1.9.1."""
    (tmp_path / "first.idx").write_text("0\t0\n")
    iterator = images(path_imgidx="first.idx", batch_size=80, seed_aug=0, preprocess_threads=1, **options)
    middle = iterator.next().data[0].asnumpy()[:, channel, 2, 2]
    np.testing.assert_allclose([middle.min(), middle.max()], [lowest, highest], atol=(highest - lowest) / 6)


def test_hsl_shifts_agree_with_the_standard_library():
    colors = np.vstack([np.random.default_rng(0).random((30, 3)), np.eye(3), np.ones(3), np.zeros(3)])
    expected = [
        colorsys.hls_to_rgb((hue - 0.3) % 1, max(light - 0.1, 0), min(saturation + 0.2, 1))
        for hue, light, saturation in (colorsys.rgb_to_hls(*color) for color in colors)
    ]
    np.testing.assert_allclose(shift_hsl(colors, -0.3, 0.2, -0.1), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: mx.io.NDArrayIter(np.zeros(3), np.zeros(2)), ShapeError, "'softmax_label', 2"),
        (lambda: mx.io.NDArrayIter([1, 2]), ArgumentError, "one array"),
        (lambda: mx.io.DataBatch(mx.nd.ones(1)), ArgumentError, "list of arrays"),
        (lambda: images(label_width=2).next(), ShapeError, r"record 0 of .*images\.rec' has 1 labels"),
        (lambda: images(data_shape=(5, 5, 3)), ShapeError, "channels, height, width"),
        (lambda: images(dtype="uint8", mean_r=1), ArgumentError, "no mean"),
        (lambda: images(part_index=1), ArgumentError, "part_index"),
        (lambda: images(rand_crop=True, random_resized_crop=True), ArgumentError, "replaces"),
        (lambda: images(rand_miror=True), UserWarning, "no option rand_miror"),
    ],
)
def test_mistakes_are_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()
