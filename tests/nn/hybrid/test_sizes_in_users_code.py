"""What users' code may do with sizes and masks. Each expected value follows from the definitions."""

import gc
import json
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

from gluonlike import autograd, nd, nn

SIZES = [5, 9, 7, 12]
last_length = None


class Calls(nn.HybridBlock):
    def __init__(self, function, layer=None):
        super().__init__()
        self.function, self.layer = function, layer

    def forward(self, *inputs):
        return self.function(self, *inputs)


def hybridized(function, layer=None):
    block = Calls(function, layer)
    block.initialize()
    block.hybridize()
    return block


def in_foreach(self, ids, total):
    return nd.contrib.foreach(lambda row, total: ([], total + self.layer(row)), ids, total)[1]


def in_while_loop(self, ids, total):
    def step(count, total):
        return [], [count + 1, total + self.layer(ids[0])]

    return nd.contrib.while_loop(lambda count, _: count < 2, step, [nd.zeros(1), total], 2)[1][1]


def in_cond(self, ids, total):
    return nd.contrib.cond(total.sum() < 1, lambda: self.layer(ids[0]), lambda: total)


@pytest.mark.parametrize(
    ("function", "lengths", "lookups"),
    [(in_foreach, [3, 4], 4), (in_foreach, [129], 129), (in_while_loop, [3], 2), (in_cond, [3], 1)],
)
def test_a_sparse_gradient_comes_out_of_control_flow(function, lengths, lookups):
    block = hybridized(function, nn.Embedding(3, 2, sparse_grad=True))
    for length in lengths:
        with autograd.record():
            total = block(nd.ones((length, 1)), nd.zeros((1, 2)))
        total.backward()
    assert block.layer.weight.grad().asnumpy().tolist() == [[0, 0], [lookups, lookups], [0, 0]]


def test_a_size_noted_in_another_object_is_that_of_the_latest_new_shape():
    notes = SimpleNamespace()

    def note(self, x):
        notes.length = x.shape[0]
        return x * 2

    block, seen = hybridized(note), []
    for size in SIZES:
        block(nd.ones((size, 2)))
        seen.append(notes.length)
    assert [int(each) for each in seen] == SIZES
    assert json.dumps(seen) == "[5, 9, 7, 12]"


def test_a_size_noted_in_a_global_is_that_of_the_latest_new_shape():
    def note(self, x):
        global last_length
        last_length = x.shape[0]
        return x * 2

    block, seen = hybridized(note), []
    for size in SIZES:
        block(nd.ones((size, 2)))
        seen.append(last_length)
    assert [int(each) for each in seen] == SIZES


def test_a_returned_function_holds_the_size_of_its_own_call():
    def padded(self, x):
        length = x.shape[0]
        return nd.concat(x, x, dim=0), lambda y: y[:length]

    block = hybridized(padded)
    results = [block(nd.ones((size, 2))) for size in SIZES]
    assert [len(unpad(y)) for y, unpad in results] == SIZES


def test_a_size_in_a_returned_object_is_a_plain_int():
    block = hybridized(lambda self, x: (x * 2, SimpleNamespace(length=x.shape[0])))
    assert json.dumps([block(nd.ones((size, 2)))[1].length for size in SIZES]) == "[5, 9, 7, 12]"


def assign_through(self, x, mask):
    y = x * 1
    y[mask, 0] = 7
    return y


def fill_through(self, x, mask):
    y = x * 1
    y[mask] = 7
    return y


@pytest.mark.parametrize("function", [lambda self, x, mask: x[mask], assign_through, fill_through])
def test_a_mask_must_fit_at_every_size(function):
    block, mask = hybridized(function), nd.array([1, 0, 0, 0, 1], dtype="bool")
    block(nd.ones((5, 2)), mask)
    for rows in 9, 1:
        with pytest.raises(IndexError, match="mask"):
            block(nd.ones((rows, 2)), mask)


def test_a_constant_mask_must_fit_at_every_size():
    block = hybridized(lambda self, x: x[np.array([True, False, True])])
    block(nd.ones((3, 2)))
    with pytest.raises(IndexError, match="mask"):
        block(nd.ones((9, 2)))


def test_deferred_weights_after_a_mask_get_the_true_size():
    block = hybridized(
        lambda self, x, keep: self.layer(nd.contrib.boolean_mask(x, keep, axis=1)), nn.Dense(3)
    )
    assert block(nd.ones((5, 4)), nd.array([1, 0, 1, 0])).shape == (5, 3)
    assert block.layer.weight.shape == (3, 2)


def test_a_block_is_compiled_once_its_weights_after_a_mask_exist():
    block = hybridized(lambda self, x, keep: self.layer(nd.contrib.boolean_mask(x, keep)), nn.Dense(3))
    for _ in range(2):
        block(nd.ones((4, 2)), nd.array([1, 0, 1, 0]))
    assert "_matmul" in block.explain()


@pytest.mark.parametrize(("width", "value"), [(768, -1e9), (768, 3e9), (1000, 1e10), (768, 1e30)])
def test_layer_norm_of_a_constant_row_is_zero(width, value):
    result = nd.LayerNorm(nd.full((1, width), value), nd.ones(width), nd.zeros(width))
    np.testing.assert_allclose(result.asnumpy(), 0, atol=1e-4)


def test_memory_stays_flat_when_another_argument_keeps_changing():
    block = hybridized(lambda self, x, table: x * float(table[0]) / x.shape[0])

    def held_after(steps):
        for step in steps:
            block(nd.ones((3, 2)), np.full(10_000, float(step)))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = held_after(range(100))
        growth = held_after(range(100, 200)) - before
    finally:
        tracemalloc.stop()
    assert growth < 4_000_000  # The tables of the second hundred are 8 MB.


def test_a_size_that_repeats_does_not_pay_for_tracing_all_others():
    block = hybridized(lambda self, x: x / len(x))
    for size in range(10, 70):
        block(nd.ones((size, 2)))
        block(nd.ones((11, 2)))
    assert len(block.trace_reasons()) < 20


def test_a_test_of_a_size_s_type_holds_at_every_size():
    block = hybridized(lambda self, x: x * (2 if type(x.shape[0]) is int and x.shape[0] > 10 else 1))
    assert [block(nd.ones((size, 1)))[0].asscalar() for size in SIZES] == [1, 1, 1, 2]


def test_numpy_integers_meet_sizes_as_they_meet_ints():
    block = hybridized(lambda self, x: x * (np.uint8(25) * x.shape[0]))
    with np.errstate(over="ignore"):
        assert [block(nd.ones((size, 1)))[0].asscalar() for size in SIZES] == [125, 225, 175, 300 - 256]
