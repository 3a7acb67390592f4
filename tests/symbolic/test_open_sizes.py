"""A size of 0 is unknown. The expected shapes are MXNet 1.9.1's, or those of the same code given the size."""

import numpy as np
import pytest

from gluonlike import autograd, nd, nn, sym
from gluonlike.errors import ShapeError


def v(name, *shape):
    return sym.var(name, shape=shape or None)


@pytest.mark.parametrize(
    ("build", "arguments", "output"),
    [
        (lambda: v("a", 0, 7) + v("b", 5, 0), [(5, 7), (5, 7)], (5, 7)),
        (lambda: v("a", 0, 7) + v("b", 1, 0), [(1, 7), (1, 7)], (1, 7)),
        (lambda: sym.relu(v("a", 0, 7)) * v("b", 5, 0) + v("c"), [(5, 7)] * 3, (5, 7)),
        (lambda: sym.concat(v("a", 0, 7), v("b", 5, 2), dim=1), [(5, 7), (5, 2)], (5, 9)),
        (lambda: sym.transpose(v("a", 0, 7)) + v("b", 0, 5), [(5, 7), (7, 5)], (7, 5)),
        (lambda: sym.expand_dims(v("a", 0, 7), 0) + v("b", 1, 5, 7), [(5, 7), (1, 5, 7)], (1, 5, 7)),
        (lambda: sym.reshape(v("a", 0, 6), (0, 2, 3)) + v("b", 5, 2, 3), [(5, 6), (5, 2, 3)], (5, 2, 3)),
        (
            lambda: sym.FullyConnected(v("a", 0, 7), num_hidden=3) + v("b", 5, 0),
            [(5, 7), (3, 7), (3,), (5, 3)],
            (5, 3),
        ),
        (lambda: sym.zeros((0, 7)) + v("b", 5, 0), [(5, 7)], (5, 7)),
    ],
)
def test_partial_shapes_merge_both_ways(build, arguments, output):
    assert build().infer_shape() == (arguments, [output], [])


def test_a_size_that_neither_side_knows_stays_unknown():
    assert (v("a", 0, 7, 0) + v("b", 5, 0, 0)).infer_shape_partial()[1] == [(5, 7, 0)]


@pytest.mark.parametrize("shape", [(5, 6), (0, 6)])
def test_partial_shapes_that_disagree_are_refused(shape):
    with pytest.raises(ShapeError, match=r"7\) and \(., 6\)"):
        (v("a", 0, 7) + v("b", *shape)).infer_shape_partial()


# Each gets `x` of shape (batch, 4), and the batch size or 0.
PROGRAMS = {
    "sum": lambda F, x, n: F.ones((n, 4)) + x,
    "where": lambda F, x, n: F.where(x > 3, F.ones((n, 4)), x),
    "only the condition tells": lambda F, x, n: F.where(x > 3, F.ones((n, 4)), F.zeros((n, 4))),
    "a condition for each row": lambda F, x, n: F.where(x.sum(1) > 9, F.ones((n, 4)), F.zeros((n, 4))),
    "transposed": lambda F, x, n: F.ones((4, n)).transpose() * x,
    "reshaped": lambda F, x, n: F.ones((n, 2, 2)).reshape((0, -1)) - x,
    "reduced": lambda F, x, n: F.full((3, n, 4), 2).max(axis=0) + x,
    "normalized on the open axis": lambda F, x, n: F.softmax(F.ones((n, 4)), axis=0) + x,
    "repeated and joined": lambda F, x, n: F.concat(F.ones((n, 1)).repeat(2, axis=1), x, dim=1),
    "stacked": lambda F, x, n: F.stack(F.ones((n, 4)), F.zeros((n, 4))) + x.expand_dims(0),
    "two constants": lambda F, x, n: F.ones((n, 4)) + F.full((n, 4), 2) + x,
    "two axes": lambda F, x, n: F.elemwise_add(F.ones((n, n and 4)), x),
    "a bias comes first": lambda F, x, n: F.concat(F.broadcast_add(F.ones((n, 4)), F.ones((1, 4))), x, dim=1),
    "the source comes later": lambda F, x, n: (lambda early: early + x.exp())(F.ones((n, 4)) * 2),
}


class Program(nn.HybridBlock):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def hybrid_forward(self, F, x):
        return self.function(F, x, 0)


def batch_of(size):
    return nd.arange(size * 4).reshape(size, 4) / 2


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_free_constant_takes_the_size_that_it_meets(name):
    (found,) = PROGRAMS[name](sym, sym.var("x"), 0).eval(x=batch_of(3))
    np.testing.assert_allclose(found.asnumpy(), PROGRAMS[name](nd, batch_of(3), 3).asnumpy(), strict=True)


@pytest.mark.parametrize("first", [1, 4])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_traced_constant_takes_the_size_of_each_batch(name, first):
    block = Program(PROGRAMS[name])
    block.hybridize()
    for size in first, 3:
        expected = PROGRAMS[name](nd, batch_of(size), size).asnumpy()
        np.testing.assert_allclose(block(batch_of(size)).asnumpy(), expected, rtol=1e-6, strict=True)


def test_a_layer_behind_an_open_state_trains_and_exports(tmp_path):
    class Step(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense = nn.Dense(4, use_bias=False, weight_initializer="ones")

        def hybrid_forward(self, F, x):
            return self.dense(F.ones((0, 2))) * x

    block, x = Step(), batch_of(3)
    block.initialize()
    block.hybridize()
    with autograd.record():
        y = block(x)
    y.backward()
    assert block.dense.weight.grad().asnumpy().tolist() == [[6, 6], [7.5, 7.5], [9, 9], [10.5, 10.5]]
    graph, weights = block.export(tmp_path / "step")
    imported = nn.SymbolBlock.imports(graph, "data", weights)
    np.testing.assert_array_equal(imported(batch_of(5)).asnumpy(), 2 * batch_of(5).asnumpy())


def test_a_traced_constant_that_is_appended_to_stays_empty():
    block = Program(lambda F, x, n: F.concat(F.zeros((0, 4)) * F.ones((1, 4)), x, dim=0))
    block.hybridize()
    assert block(batch_of(3)).shape == (3, 4)


@pytest.mark.parametrize(
    "function", [lambda F, x, n: F.zeros((0, 5)) + x, lambda F, x, n: F.zeros((0, 4)).reshape((3, 4)) + x]
)
def test_a_traced_constant_that_fits_nothing_is_refused(function):
    block = Program(function)
    block.hybridize()
    with pytest.raises(ShapeError):
        block(batch_of(3))
