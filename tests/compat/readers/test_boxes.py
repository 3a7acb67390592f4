"""Boxes follow their pixels. Each object is painted in a channel of its own, and found again by looking."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike.errors import ArgumentError, FormatError, ShapeError
from tests.compat.readers.portable import OBJECTS, SHAPE, picture, png, scene_label

SIDE = 64


def scene(draws):
    height, width = draws.integers(40, 64, 2)
    image, objects = np.zeros((height, width, 3), np.uint8), []
    for channel in range(draws.integers(1, 4)):
        w, h = draws.integers(12, 30, 2)
        x, y = draws.integers([width - w, height - h], endpoint=True)
        image[y : y + h, x : x + w, channel] = 255
        objects.append([channel, x / width, y / height, (x + w) / width, (y + h) / height, 10 + channel])
    return image, np.array(objects, np.float32)


def assert_on_their_pixels(image, objects, slack):
    assert len(objects)
    for channel, *box, extra in objects:
        rows, columns = np.nonzero(image[..., int(channel)] > 127)
        found = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose(np.array(box) * (image.shape[1::-1] * 2), found, atol=slack)
        assert extra == 10 + channel


@pytest.mark.parametrize(
    ("make", "slack"),
    [
        (lambda: [mx.image.DetHorizontalFlipAug(0.7)], 1e-3),
        (lambda: [mx.image.DetRandomCropAug()], 1e-3),
        (lambda: [mx.image.DetRandomCropAug(0, 1, 0.3, 0)], 1e-3),
        (lambda: [mx.image.DetRandomPadAug(pad_val=9)], 1e-3),
        (lambda: [mx.image.CreateMultiRandCropAugmenter([0.1, 0.9], skip_prob=0.2)], 1e-3),
        (lambda: [mx.image.DetBorrowAug(mx.image.ResizeAug(80, 1))], 1),
        (
            lambda: mx.image.CreateDetAugmenter(
                (3, 70, SIDE), 0, 0.8, 0.8, 0, True, brightness=0.05, pad_val=0
            ),
            1.1,
        ),
    ],
)
def test_under_every_augmenter(make, slack):
    draws, steps, changed = np.random.default_rng(0), make(), 0
    for _ in range(25):
        pixels, given = scene(draws)
        image, objects, kept = mx.nd.array(pixels, dtype="uint8"), given, given.copy()
        for step in steps:
            image, objects = step(image, objects)
        assert_on_their_pixels(image.asnumpy(), objects, slack)
        np.testing.assert_array_equal(given, kept)
        changed += not np.array_equal(image.asnumpy(), pixels)
    assert changed > 10


@pytest.fixture
def painted():
    draws = np.random.default_rng(1)
    with mx.recordio.MXRecordIO("painted.rec", "w") as writer:
        for number in range(24):
            image, objects = scene(draws)
            writer.write(mx.recordio.pack((0, [2, 6, *objects.ravel()], number, 0), png(image)))
    return {"path_imgrec": "painted.rec", "data_shape": (3, SIDE, SIDE), "batch_size": 24, "shuffle": True}


def test_through_image_det_iter(painted):
    (batch,) = mx.image.ImageDetIter(**painted, rand_crop=0.8, rand_pad=0.5, rand_mirror=True, pad_val=0)
    for planes, rows in zip(batch.data[0].asnumpy(), batch.label[0].asnumpy(), strict=True):
        assert_on_their_pixels(planes.transpose(1, 2, 0), rows[rows[:, 0] >= 0], 1.1)


@pytest.mark.parametrize(
    ("resize_mode", "emit"), [("force", "center"), ("fit", "overlap"), ("shrink", "center")]
)
def test_through_image_det_record_iter(painted, resize_mode, emit):
    crop = {
        "rand_crop_prob": 0.8,
        "min_crop_scales": 0.4,
        "max_crop_aspect_ratios": 2,
        "crop_emit_mode": emit,
    }
    frame = {"rand_pad_prob": 0.5, "max_pad_scale": 2, "fill_value": 0, "rand_mirror_prob": 0.5}
    (batch,) = mx.io.ImageDetRecordIter(**painted, **crop, **frame, resize_mode=resize_mode)
    for planes, row in zip(batch.data[0].asnumpy(), batch.label[0].asnumpy(), strict=True):
        _, height, width, length = row[:4].astype(int)
        objects = row[6 : 4 + length].reshape(-1, 6)
        assert_on_their_pixels(planes[:, :height, :width].transpose(1, 2, 0), objects, 1.1)
        assert (row[4 + length :] == -1).all()


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_padding_has_the_colour_asked_for(dtype):
    image, _ = mx.image.DetRandomPadAug(pad_val=(1, 2, 3))(mx.nd.zeros((9, 9, 3), dtype=dtype), OBJECTS)
    assert np.unique(image.asnumpy().reshape(-1, 3), axis=0).tolist() == [[0, 0, 0], [1, 2, 3]]
    assert image.dtype == np.dtype(dtype)


def test_borrowing_an_augmenter_that_leaves_boxes_behind_is_pointed_out():
    with pytest.warns(UserWarning, match="Boxes do not follow their pixels under HorizontalFlipAug"):
        mx.image.DetBorrowAug(mx.image.HorizontalFlipAug(1))


def test_an_image_without_objects_is_kept_and_a_box_without_area_is_named():
    labels = [[2, 5], [2, 5, 0, 0.5, 0.5, 0.25, 0.75], [2, 5, 1, 0, 0, 0.5, 1]]
    with pytest.warns(UserWarning, match=r"no area from 1 of the images, such as '0.png' \(imglist\[1\]\)"):
        iterator = mx.image.ImageDetIter(3, SHAPE, imglist=[[label, "0.png"] for label in labels])
    assert iterator.next().label[0].asnumpy().tolist() == [[[-1] * 5], [[-1] * 5], [[1, 0, 0, 0.5, 1]]]


def test_reshape_changes_the_size_of_images_even_those_rolled_over():
    iterator = mx.image.ImageDetIter(3, SHAPE, "d.rec", last_batch_handle="roll_over")
    list(iterator)
    iterator.reshape((3, 4, 5), (4, 6))
    iterator.reset()
    batch = iterator.next()
    assert batch.data[0].shape == iterator.provide_data[0].shape == (3, 3, 4, 5)
    assert batch.data[0][:, 0, 0, 0].asnumpy().tolist() == [35, 45, 5]
    assert batch.label[0].shape == (3, 4, 6)
    with pytest.raises(ShapeError, match=r"must be \(4 or more, 6\)"):
        iterator.reshape(label_shape=(2, 6))


def test_draw_next_outlines_boxes_in_bgr_and_undoes_normalization():
    iterator = mx.image.ImageDetIter(1, SHAPE, imglist=[[scene_label(0), "0.png"]], mean=True, std=True)
    (drawn,) = iterator.draw_next((255, 0, 1), 1, mean=True, std=True)
    expected = picture(0)[..., ::-1].copy()
    expected[[1, 5], 1:6] = expected[1:6, [1, 5]] = 1, 0, 255
    np.testing.assert_array_equal(drawn, expected)


@pytest.mark.parametrize("make", [mx.image.ImageDetIter, mx.io.ImageDetRecordIter])
def test_records_of_classes_are_refused_by_name(make):
    with pytest.raises(FormatError, match=r"label of record 0 of 'c\.rec' has 1 numbers"):
        make(path_imgrec="c.rec", data_shape=SHAPE, batch_size=1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"label_pad_width": 10}, ShapeError, "label_pad_width is 10, but record 1 .* has 15"),
        ({"label_width": 9}, ShapeError, "label_width is 9, but record 1 .* has 15"),
        ({"min_crop_scales": [0.1, 0.2]}, ArgumentError, "num_crop_sampler is 1, but min_crop_scales has 2"),
        ({"min_crop_overlaps": 2}, ArgumentError, "min_crop_overlaps must be from 0 to max_crop_overlaps"),
    ],
)
def test_options_that_do_not_fit_are_named(options, error, message):
    with pytest.raises(error, match=message):
        mx.io.ImageDetRecordIter(path_imgrec="d.rec", data_shape=SHAPE, batch_size=1, **options)
