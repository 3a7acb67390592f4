"""Which sizes stay dynamic, and that a model refuses those for which it would be wrong."""

import math

import numpy as np
import pytest

from gluonlike import nd, nn
from gluonlike.errors import ArgumentError, ExportError
from tests.formats.onnx.support import Function, exported, normal


def convolutional(*last):
    net = nn.HybridSequential()
    net.add(
        nn.Conv2D(4, 3, strides=2), nn.BatchNorm(), nn.MaxPool2D(3, 2, ceil_mode=True), *last, nn.Dense(2)
    )
    net.initialize()
    return net


def test_batch_height_and_width_stay_dynamic(tmp_path):
    model = exported(tmp_path, net := convolutional(nn.GlobalAvgPool2D()), normal(1, 3, 8, 8))
    assert model.shapes == [(None, 3, None, None)]
    for shape in (1, 3, 8, 8), (3, 3, 7, 30):
        model.assert_matches(net, normal(*shape))


def test_a_dense_layer_fixes_the_sizes_that_it_flattens(tmp_path):
    model = exported(tmp_path, net := convolutional(), normal(1, 3, 16, 16))
    assert model.shapes == [(None, 3, 16, 16)]
    model.assert_matches(net, normal(5, 3, 16, 16))


def test_only_the_sizes_asked_for_are_dynamic(tmp_path):
    net, image = convolutional(nn.GlobalAvgPool2D()), normal(2, 3, 8, 8)
    assert exported(tmp_path, net, image, dynamic=False).shapes == [(2, 3, 8, 8)]
    assert exported(tmp_path, net, image, dynamic=[(None, 3, 8, None)]).shapes == [(None, 3, 8, None)]
    with pytest.raises(ExportError, match="other sizes of axis 1 of 'data'"):
        exported(tmp_path, net, image, dynamic=[(None, None, 8, 8)])
    for wrong in (None, 3, 8, 8), [(None, 3, 8)], [(None, 3, 9, 8)], "yes", 1, None:
        with pytest.raises(ArgumentError, match=r"must be \[\(2, 3, 8, 8\)\], with None"):
            exported(tmp_path, net, image, dynamic=wrong)


@pytest.mark.parametrize("batch", [1, 3])
def test_sizes_that_must_agree_share_a_name_and_others_do_not(tmp_path, batch):
    block = Function(lambda F, queries, keys, mask: F.batch_dot(queries, keys, transpose_b=True) * mask)
    model = exported(tmp_path, block, normal(batch, 3, 4), normal(batch, 3, 4), normal(batch, 1, 3))
    queries, keys, mask = model.inputs.values()
    assert queries[0] == keys[0] == mask[0] != keys[1] == mask[2] != queries[1]
    rows = 1 if mask[1] == 1 else 5
    model.assert_matches(block, normal(2, 5, 6), normal(2, 7, 6), normal(2, rows, 7))


def test_arithmetic_on_sizes_is_done_at_run_time(tmp_path):
    def function(F, x):
        rows, columns = x.shape
        halves = x[: rows // 2].sum(axis=0) * columns**-0.5 + x[-(rows % 3) - 1] / math.ceil(columns / 4)
        return (
            halves + (1 - rows) // 4,
            F.arange(columns) / columns,
            F.full((rows, 2), rows),
            F.shape_array(x),
        )

    model = exported(tmp_path, block := Function(function), normal(8, 5))
    assert model.shapes == [(None, None)]
    for shape in (8, 5), (4, 1), (7, 13):
        model.assert_matches(block, normal(*shape))


@pytest.mark.parametrize(
    ("function", "taken", "refused"),
    [
        (lambda F, x: x * 2 if x.shape[0] > 20 else x, [1, 20], [21]),
        (lambda F, x: x * 2 if x.shape[0] == 1 else x, [2, 99], [1]),
        (lambda F, x: x * 2 if x.shape[0] == 7777 else x, [1, 99], [7777]),
        (lambda F, x: x * 2 if x.shape[0] % 4 else x, [1, 7], [8]),
        (lambda F, x: x * 2 if x.shape[0] / 2 < 2 else x, [4, 99], [3]),
        (lambda F, x: x[:4].reshape((-1,)), [4, 99], [3]),
        (lambda F, x: F.squeeze(x), [2, 99], [1]),
    ],
)
def test_a_size_that_would_take_another_path_is_refused(tmp_path, function, taken, refused):
    model = exported(tmp_path, block := Function(function), normal(6, 2))
    for size in taken:
        model.assert_matches(block, normal(size, 2))
    for size in refused:
        with pytest.raises(ExportError, match=r"requires .*data_dim0"):
            model.run(normal(size, 2))


@pytest.mark.parametrize(
    ("function", "size"),
    [
        (lambda F, x: sum(x[row] for row in range(x.shape[0])), 3),
        (lambda F, x: x + nd.array(np.arange(x.shape[0]).reshape(-1, 1)), 3),
        (lambda F, x: x * 2 if type(x.shape[0]) is int else x, 3),
        (lambda F, x: x * 2 if x.shape[0] == 1 else x, 1),
        (lambda F, x: F.squeeze(x), 1),
    ],
)
def test_a_size_whose_very_number_matters_is_fixed(tmp_path, function, size):
    model = exported(tmp_path, block := Function(function), normal(size, 2))
    assert model.shapes[0][0] == size
    model.assert_matches(block, normal(size, 2))


def test_sizes_may_depend_on_values(tmp_path):
    block = Function(lambda F, x, keep: F.contrib.boolean_mask(x, keep).sum(axis=1, keepdims=True) + 1)
    model = exported(tmp_path, block, normal(3, 2), nd.ones(3))
    for keep in [1, 0, 1], [0, 0, 1, 0], [0, 0]:
        model.assert_matches(block, normal(len(keep), 2), nd.array(keep))


def test_code_that_notes_down_a_shape_is_left_with_the_real_one(tmp_path):
    noted = {}
    exported(tmp_path, Function(lambda F, x: noted.update(shape=x.shape) or x + 1), normal(3, 2))
    assert [(type(size), size) for size in noted["shape"]] == [(int, 3), (int, 2)]
