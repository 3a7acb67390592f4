from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from gluonlike import autograd, cpu, init, nd, nn, sym
from gluonlike.errors import TraceError
from gluonlike.nn.hybrid.cache import CAPTURE_LIMIT

Pair = namedtuple("Pair", "left right")


class Wrapped(nn.HybridBlock):
    """A hybridized function that counts how often its Python runs."""

    def __init__(self, function):
        super().__init__(prefix="wrapped_")
        self._function, self._runs = function, 0
        self.hybridize()

    def forward(self, *args, **kwargs):
        self._runs += 1
        return self._function(*args, **kwargs)


def values(array):
    return array.asnumpy().tolist()


def test_a_capture_that_read_a_shape_is_made_again_for_a_family_of_them():
    blind, curious = Wrapped(lambda x: x * 2), Wrapped(lambda x: x / x.shape[0])
    for size in 2, 4, 2, 8, 16:
        assert values(blind(nd.ones(size))) == [2] * size
        assert values(curious(nd.ones(size))) == [1 / size] * size
    assert (blind._runs, curious._runs) == (1, 3)  # For size 2, for size 4, and for any.
    assert curious.trace_reasons() == [
        "The shape of argument 0, which the code reads, is (4,) instead of (2,)."
    ]


def test_keyword_optional_unused_and_nested_arguments():
    def function(x, unused, nested, mask=None):
        total = x + nested["a"][0] - nested["a"][1].right
        return total if mask is None else total * mask

    block, one = Wrapped(function), nd.array([1])
    nested = {"a": [nd.array([10]), Pair("text", nd.array([3]))]}
    assert values(block(one, nd.ones(7), nested, mask=nd.array([2]))) == [16]
    assert values(block(one, nd.ones(7), nested, mask=None)) == [8]
    assert values(block(nested=nested, x=one, unused=None)) == [8]
    assert block.trace_reasons()[0] == "Argument 'mask' is None instead of an array."


def test_results_have_the_eager_structure():
    block = Wrapped(lambda x: (x + 1, [x, None], {"pair": Pair(x * 2, "text"), "rank": x.ndim}))
    for start in 1, 5:
        first, second, third = result = block(nd.array([start]))
        assert (type(result), type(second), type(third["pair"])) == (tuple, list, Pair)
        assert [values(each) for each in (first, second[0], third["pair"].left)] == [
            [start + 1],
            [start],
            [start * 2],
        ]
        assert (second[1], third["pair"].right, third["rank"]) == (None, "text", 1)


def test_other_arguments_count_by_type_and_value():
    block = Wrapped(lambda x, option: (x, repr(option)))
    options = [
        1,
        1.0,
        True,
        0.0,
        -0.0,
        float("nan"),
        "1",
        (1,),
        [1],
        {1},
        slice(1),
        np.array([1]),
        np.array([2]),
    ]
    for option in options * 2:
        assert block(nd.ones(1), option)[1] == repr(option)
    assert block._runs == len(options)


def test_an_object_counts_by_its_present_contents():
    block = Wrapped(lambda x, options: x * options.scale + options.shift)
    options = SimpleNamespace(scale=2, shift=nd.array([10]))
    assert values(block(nd.ones(1), options)) == [12]
    options.scale = 3
    assert values(block(nd.ones(1), options)) == [13]
    options.shift = nd.array([20])
    assert values(block(nd.ones(1), options)) == [23]


def test_passing_one_array_twice_is_its_own_case():
    block, a, b = Wrapped(lambda x, y: x * 2 if x is y else x - y), nd.array([5]), nd.array([1])
    assert [values(block(*pair)) for pair in [(a, a), (a, b), (b, b)]] == [[10], [4], [2]]
    assert block.trace_reasons() == ["Argument 1 is an array instead of the same array as argument 0."]


def test_branches_follow_mode_dtype_rank_and_device():
    def facts(x):
        return x, autograd.is_training(), autograd.is_recording(), x.dtype, x.ndim, x.context

    block = Wrapped(facts)
    for x in nd.ones(1), nd.ones(1, dtype="int32"), nd.ones((1, 1)), nd.ones(1, ctx=cpu(1)):
        for mode in autograd.predict_mode, autograd.train_mode, autograd.record:
            with mode():
                assert block(x)[1:] == facts(x)[1:]
    assert block.trace_reasons()[:3] == [
        "The mode is training instead of prediction.",
        "Recording is on instead of off.",
        "The dtype of argument 0 is int32 instead of float32.",
    ]


def test_captures_are_bounded_and_the_busy_one_stays():
    block = Wrapped(lambda x, k: x + k)
    for k in range(CAPTURE_LIMIT + 5):
        block(nd.ones(1), k)
        block(nd.ones(1), 0)
    assert (len(block._captures.entries), block._runs) == (CAPTURE_LIMIT, CAPTURE_LIMIT + 5)
    assert values(block(nd.ones(1), 1)) == [2]
    assert "dropped" in block.trace_reasons()[-1]


def test_an_outside_array_is_used_by_reference_and_gets_gradients():
    scale = nd.array([2])
    scale.attach_grad()
    block = Wrapped(lambda x: x * scale)
    for factor in 2, 7:
        scale[:] = factor
        with autograd.record():
            y = block(nd.array([3]))
        y.backward()
        assert (values(y), values(scale.grad)) == ([3 * factor], [3])


def test_changes_anywhere_below_are_seen_and_others_are_not():
    inner, net, x = nn.HybridSequential(), nn.HybridSequential(), nd.ones((1, 1))
    inner.add(nn.Dense(1, weight_initializer="ones", prefix="inner_"))
    net.add(inner)
    net.initialize()
    net.hybridize()
    net(x)
    nn.Dense(1)
    assert (values(net(x)), net.trace_reasons()) == ([[1]], [])
    inner[0].weight = nn.Constant("seven", [[7]])
    net.initialize()
    assert values(net(x)) == [[7]]
    assert net.trace_reasons() == ["Dense 'inner' was changed or hybridized again."]
    inner.add(nn.HybridLambda("negative"))
    assert values(net(x)) == [[-7]]
    net.cast("float64")
    assert values(net(x.astype("float64"))) == [[-7]]


def test_assigning_a_public_attribute_takes_effect():
    block = Wrapped(lambda x: x * block.scale)
    for scale in 2, 2, 3:
        block.scale = scale
        assert values(block(nd.ones(1))) == [scale]
    assert block._runs == 2


class Doubled(nn.Parameter):
    def data(self, ctx=None):
        return super().data(ctx) * self.factor


def test_an_overridden_data_is_asked_on_every_call():
    layer = nn.Dense(1, use_bias=False)
    layer.weight = Doubled("w", shape=(1, 1), init="ones")
    layer.initialize()
    layer.hybridize()
    for factor in 2, 3:
        layer.weight.factor = factor
        assert values(layer(nd.ones((1, 1)))) == [[factor]]


def test_an_overridden_data_applies_once_in_a_plain_forward():
    block = Wrapped(lambda x: x * block.weight.data())
    block.weight = Doubled("w", shape=1, init="ones")
    block.weight.factor = 2
    block.initialize()
    assert values(block(nd.ones(1))) == [2]


def test_a_plain_block_is_traced_inside_a_hybrid_one():
    block = Wrapped(lambda x: block.inner(x))
    block.inner = nn.Sequential()
    block.inner.add(nn.Dense(1), nn.Lambda("negative"))
    block.initialize(init.One())
    assert [values(block(nd.ones((1, 3)) * k)) for k in (1, 2)] == [[[-3]], [[-6]]]
    assert block._runs == 1


def test_threads_share_one_capture_and_one_initialization():
    block = Wrapped(lambda x: block.dense(x))
    block.dense = nn.Dense(1)
    block.initialize()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: block(nd.full((1, 1), k)).asscalar(), range(40)))
    np.testing.assert_allclose(results, np.arange(40) * block.dense.weight.data().asscalar(), rtol=1e-6)
    assert block._runs == 1


@pytest.mark.parametrize(
    ("mistake", "advice", "mended"),
    [
        (lambda x: x if x.sum() > 0 else -x, "nd.where", lambda x: nd.where(x > 0, x, -x)),
        (
            lambda x: x if x.sum().asscalar() > 0 else -x,
            "nd.contrib.cond",
            lambda x: nd.contrib.cond(x.sum() > 0, lambda: x, lambda: -x),
        ),
        (lambda x: np.abs(x.asnumpy()), "operators of nd", nd.abs),
    ],
)
def test_advice_can_be_followed_in_a_forward_which_has_no_f(mistake, advice, mended):
    with pytest.raises(TraceError, match=advice):
        Wrapped(mistake)(nd.ones(1))
    block = Wrapped(mended)
    assert [block(nd.array([value])).asscalar() for value in (2, -3)] == [2, 3]


def test_branching_on_a_value_points_at_the_line():
    def function(x):
        return x if x.sum() > 0 else -x

    with pytest.raises(
        TraceError, match=r"(?s)^Wrapped 'wrapped'.*F\.where.*test_hybridize\.py.*x if x\.sum\(\)"
    ):
        Wrapped(function)(nd.ones(1))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x + sym.var("stray"), "'stray' is neither"),
        (lambda x: SimpleNamespace(y=x), "SimpleNamespace"),
    ],
)
def test_symbols_cannot_leak_in_or_out(function, message):
    with pytest.raises(TraceError, match=message):
        Wrapped(function)(nd.ones(1))


def test_a_plain_forward_composes_on_free_symbols():
    block = Wrapped(lambda x: x * block.scale.data())
    block.scale = block.params.get("scale", shape=1)
    graph = block(sym.var("x"))
    assert graph.list_arguments() == ["x", "wrapped_scale"]
    assert values(graph.eval(x=nd.array([2]), wrapped_scale=nd.array([3]))[0]) == [6]


def test_explain_shows_each_capture():
    block = Wrapped(lambda x, name: getattr(nd, name)(x))
    assert "no compiled graph" in block.explain()
    block(nd.ones(2), "tanh")
    block(nd.ones(2), "sqrt")
    first, second = block.explain().split("Capture 2")
    assert ("tanh" in first, "sqrt" in first, "sqrt" in second) == (True, False, True)


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_pause_inside_the_block_stops_gradients_dropout_and_statistics(hybridize):
    def function(x):
        with autograd.pause():
            frozen = block.teacher(x)
        return x * frozen

    block, x = Wrapped(function), nd.full((2, 1), 3)
    block.teacher = nn.HybridSequential()
    block.teacher.add(nn.Dense(1), nn.Dropout(0.5), nn.BatchNorm(epsilon=3))
    block.initialize(init.Constant(4))
    block.hybridize(hybridize)
    x.attach_grad()
    with autograd.record():
        y = block(x)
    y.backward()
    assert (values(y), values(x.grad)) == ([[18], [18]], [[6], [6]])
    assert values(block.teacher[2].running_mean.data()) == [0]
