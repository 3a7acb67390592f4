"""A hybridized block follows the Python state that its code reads."""

import functools
import random
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from gluonlike import autograd, nd, nn, rnn
from gluonlike.nn.hybrid.cache import RETRACE_LIMIT
from tests.kernels.support import run_python

SCALE = 1
settings = ModuleType("settings")
settings.scale = 1


def helper():
    return SCALE


@dataclass(slots=True)
class Slotted:
    scale: float = 1

    @property
    def doubled(self):
        return 2 * self.scale


class Scaling:
    def __init__(self):
        self.t = 1

    def __call__(self, x):
        return x * self.t


class Scaled(nn.HybridBlock):
    shared = 1

    def __init__(self, read):
        super().__init__()
        self._read, self._private, self.w = read, 1, np.ones(1)
        self.cfg, self.slotted = SimpleNamespace(w=1), Slotted()
        self.table, self.words, self.array = {"a": [1]}, list(range(1, 500)), nd.ones(1)
        self.hybridize()

    def forward(self, x):
        return x * float(self._read(self))


def one(block, *arguments):
    return block(nd.ones(1), *arguments).asscalar()


CHANGES = {
    "private attribute": (lambda net: net._private, "net._private = 4"),
    "NumPy array": (lambda net: net.w[0], "net.w *= 4"),
    "settings object": (lambda net: net.cfg.w, "net.cfg.w = 4"),
    "slots and a property": (lambda net: net.slotted.doubled / 2, "net.slotted.scale = 4"),
    "list in a dict": (lambda net: net.table["a"][0], "net.table['a'][0] = 4"),
    "length": (lambda net: len(net.table["a"]), "net.table['a'] += [0, 0, 0]"),
    "long list": (lambda net: net.words[0], "net.words[0] = 4"),
    "new key": (lambda net: net.table.get("b", 1), "net.table['b'] = 4"),
    "new attribute": (lambda net: getattr(net.cfg, "late", 1), "net.cfg.late = 4"),
    "computed name": (lambda net: getattr(net, "_PRIVATE".lower()), "net._private = 4"),
    "class attribute": (lambda net: net.shared, "patch(type(net), 'shared', 4)"),
    "global of a helper": (lambda net: helper(), "patch(module, 'SCALE', 4)"),
    "module": (lambda net: settings.scale, "patch(settings, 'scale', 4)"),
    "values of an array": (lambda net: net.array.asscalar(), "net.array[:] = 4"),
}


@pytest.mark.parametrize(("read", "change"), CHANGES.values(), ids=CHANGES)
def test_a_change_is_followed_with_one_new_trace(read, change, monkeypatch, request):
    net = Scaled(read)
    assert [one(net), one(net), net.trace_reasons()] == [1, 1, []]
    exec(change, {"net": net, "patch": monkeypatch.setattr, "module": request.module, "settings": settings})
    assert [one(net), one(net), len(net.trace_reasons())] == [4, 4, 1]


def test_the_reason_names_the_value():
    net = Scaled(lambda net: net.cfg.w)
    one(net)
    net.cfg.w = 4
    one(net)
    assert net.trace_reasons() == ["The value of self.cfg.w was changed."]


def test_what_the_code_does_not_read_and_equal_values_cost_no_trace():
    net = Scaled(lambda net: net.cfg.w)
    for step in range(3):
        net._private, net.cfg.step, net.cfg.w = step, step, float("2.5")
        net.table[step] = step
        assert one(net) == 2.5
    assert net.trace_reasons() == []


@pytest.mark.parametrize(
    "wrap", [lambda f: f, lambda f: f.__call__, functools.partial, lambda f: lambda x: f(x)]
)
def test_a_callable_argument_counts_by_its_state(wrap):
    net, scaling = nn.HybridLambda(lambda F, x, f: f(x)), Scaling()
    net.hybridize()
    argument = wrap(scaling)
    for scaling.t in 1, 4:
        assert one(net, argument) == scaling.t


def test_a_block_that_is_no_child_is_followed_too():
    outside = nn.LeakyReLU(0.5)
    net = nn.HybridLambda(lambda F, x: outside(-x))
    net.hybridize()
    assert one(net) == -0.5
    outside._alpha = 0.25
    assert one(net) == -0.25


def test_an_object_whose_module_is_no_string_is_followed_too():
    settings = type("Settings", (), {"__module__": property(), "scale": 2})()
    net = nn.HybridLambda(lambda F, x: x * settings.scale * x.shape[0])
    net.hybridize()
    assert [net(nd.ones(size))[0].asscalar() for size in (2, 3, 4)] == [4, 6, 8]
    settings.scale = 3
    assert net(nd.ones(4))[0].asscalar() == 12


def test_the_walk_does_not_enter_the_alias_or_every_module():
    code = """
        import sys, gluonlike
        gluonlike.alias_mxnet()
        import mxnet as mx
        from gluonlike.nn.hybrid.guards import Guard
        print(len(Guard({"f": lambda name, table=sys.modules: getattr(mx, name)}).state))
    """
    assert int(run_python(code)) < 10


def test_the_options_of_a_built_in_layer_can_be_edited_in_place():
    net = nn.BatchNorm(epsilon=0)
    net.initialize()
    net.hybridize()
    with autograd.record():
        assert net(nd.array([[1], [3]])).asnumpy().tolist() == [[-1], [1]]
    net.running_mean.set_data([0])
    net.running_var.set_data([1])
    net._kwargs["use_global_stats"] = True
    with autograd.record():
        assert net(nd.array([[1], [3]])).asnumpy().tolist() == [[1], [3]]


class WarmUp(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self._step = 0

    def hybrid_forward(self, F, x):
        self._step += 1
        return x * self._step


def test_code_that_changes_what_it_reads_ends_up_running_eagerly():
    net = WarmUp()
    net.hybridize()
    assert [one(net) for _ in range(20)] == list(range(1, 21))
    assert len(net.trace_reasons()) == RETRACE_LIMIT
    assert "runs eagerly" in net.trace_reasons()[-1]


def test_a_block_is_compiled_again_once_its_state_settles():
    net = Scaled(lambda net: net.cfg.w)
    for net.cfg.w in [*range(10), 9]:
        assert one(net) == net.cfg.w
    assert "Capture 1" in net.explain()


@pytest.mark.parametrize(
    ("seed", "draw"),
    [(random.seed, lambda net: random.random()), (np.random.seed, lambda net: np.random.rand())],
)
def test_draws_from_python_and_numpy_are_made_at_each_call(seed, draw):
    seed(0)
    expected = [draw(None) for _ in range(8)]
    seed(0)
    net = Scaled(draw)
    assert [one(net) for _ in range(8)] == pytest.approx(expected)


def test_the_steps_of_a_hybridized_cell_share_one_trace():
    cell = rnn.LSTMCell(2, input_size=2)
    cell.initialize()
    cell.hybridize()
    for _ in range(2):
        cell.unroll(3, nd.ones((1, 3, 2)), cell.begin_state(1))
    assert cell.trace_reasons() == []
