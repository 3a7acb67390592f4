import json
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gluonlike as mx
from gluonlike import autograd, nd, nn, profiler
from gluonlike.core import profiling
from gluonlike.errors import ArgumentError, MXNetError


@pytest.fixture(autouse=True)
def fresh_profiler(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    profiler.set_config()
    yield
    profiler.set_config()
    profiler.dump()
    profiler.dumps(reset=True)


def rows(**options):
    return json.loads(profiler.dumps(format="json", **options))["Time"]


def events(path="profile.json"):
    return json.loads(Path(path).read_text())["traceEvents"]


class PartlyGenerated(nn.HybridBlock):
    def hybrid_forward(self, F, x):
        return F.arctan(F.tanh(x) * 2)


@pytest.fixture
def net():
    block = PartlyGenerated(prefix="net_")
    block.hybridize()
    return block


def test_eager_operators_are_counted_with_their_memory_and_their_path():
    small, large = nd.ones(10), nd.ones(50_000)
    nd.tanh(small)  # Prepared without a timer.
    profiler.set_state("run")
    nd.tanh(small), nd.tanh(small), nd.exp(large), nd.zeros(250)
    profiler.set_state("stop")
    nd.tanh(small)
    table = rows()["operator"]
    assert {name: (row["Count"], row["Memory"]) for name, row in table.items()} == {
        "tanh": (2, 0.04),
        "exp": (1, 200),
        "_fill": (1, 1),
    }
    assert table["tanh"]["Ran as"] == ["reference"]
    assert table["exp"]["Ran as"][0].startswith("kernel ")
    assert table["tanh"]["Total"] == pytest.approx(table["tanh"]["Min"] + table["tanh"]["Max"])


def test_a_composite_is_one_row_and_its_parts_lie_within_it_in_the_trace():
    arrays = nd.ones((2, 3)), nd.ones((4, 3)), nd.ones(4)
    profiler.set_state("run")
    nd.FullyConnected(*arrays, num_hidden=4)
    profiler.dump()
    *parts, whole = events()
    assert list(rows()["operator"]) == [whole["name"]] == ["FullyConnected"]
    assert parts
    assert all(whole["ts"] <= p["ts"] and p["ts"] + p["dur"] <= whole["ts"] + whole["dur"] for p in parts)


def test_hybridized_calls_show_their_kernels_and_keep_their_results(net):
    x = nd.array([[3, -1, 2]])
    x.attach_grad()

    def run():
        with autograd.record():
            y = net(x)
        y.backward()
        return np.stack([y.asnumpy(), x.grad.asnumpy()])

    plain = run()
    profiler.set_state("run")
    assert_array_equal(run(), plain)
    table = rows()
    assert set(table["hybridized call"]) == {"net forward", "net backward"}
    paths = {name: row["Ran as"][0] for name, row in table["hybridized operator"].items()}
    assert any("tanh" in name and path.startswith("kernel") for name, path in paths.items())
    assert "reference" in paths.values()


def test_no_timer_is_left_once_it_has_stopped(net, monkeypatch):
    x = nd.ones((1, 3))
    profiler.set_state("run")
    net(x), nd.tanh(x)
    profiler.set_state("stop")
    monkeypatch.setattr(profiling.Span, "begin", lambda span: pytest.fail(f"{span.name} was timed"))
    net(x), nd.tanh(x), nd.zeros(1)


def test_an_optimizers_step_is_listed():
    layer = nn.Dense(2, in_units=2)
    layer.initialize()
    trainer = mx.Trainer(layer.collect_params(), "adam")
    with autograd.record():
        layer(nd.ones((1, 2))).backward()
    profiler.set_state("run")
    trainer.step(1)
    assert [row["Count"] for name, row in rows()["operator"].items() if "adam" in name] == [1]


@pytest.mark.parametrize(
    ("options", "sections"),
    [
        ({"profile_symbolic": False}, ["operator"]),
        ({"profile_imperative": False}, ["hybridized call", "hybridized operator"]),
        (
            {"profile_symbolic": False, "profile_all": True},
            ["hybridized call", "hybridized operator", "operator"],
        ),
    ],
)
def test_options_choose_the_sections(net, options, sections):
    profiler.set_config(**options, aggregate_stats=True)
    profiler.set_state("run")
    net(nd.ones((1, 3)))
    assert list(rows()) == sections


def test_pausing_sorting_and_resetting():
    x = nd.ones(2)
    profiler.resume()
    nd.cos(x)
    profiler.set_state("run")
    nd.sin(x), nd.exp(x)
    profiler.pause()
    nd.cos(x)
    profiler.resume()
    (thread := threading.Thread(target=nd.exp, args=[x])).start()
    thread.join()
    assert list(rows(sort_by="count", ascending=True)["operator"]) == ["sin", "exp"]
    lines = profiler.dumps(reset=True, sort_by="count").splitlines()
    assert [line.split()[:2] for line in lines[3:]] == [["exp", "2"], ["sin", "1"]]
    assert rows() == {}


def test_an_operator_that_fails_does_not_hide_later_ones(net, monkeypatch):
    x = nd.ones((1, 3))
    profiler.set_state("run")
    with monkeypatch.context() as patch:
        patch.setattr("gluonlike.core.dispatch.run_reference", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            net(x)
    nd.sin(x)
    assert "sin" in rows()["operator"]


def test_a_programs_own_entries_reach_the_trace_when_it_stops():
    profiler.set_config(filename="mine.json")
    profiler.set_state("run")
    domain = profiler.Domain("data")
    with domain.new_task('say "hi"\n'):
        counter = domain.new_counter("queue", 5)
        counter -= 2
        domain.new_marker("full").mark()
    profiler.set_state("stop")
    assert [(event["ph"], event["name"], event.get("args")) for event in events("mine.json")] == [
        ("C", "queue", {"queue": 5}),
        ("C", "queue", {"queue": 3}),
        ("i", "full", None),
        ("X", 'say "hi"\n', {}),
    ]
    assert r'say "hi"\n' in profiler.dumps()


def test_a_trace_that_cannot_be_written_is_kept():
    profiler.set_config(filename="missing/profile.json", continuous_dump=False)
    profiler.set_state("run")
    nd.zeros(1)
    profiler.set_state("stop")
    with pytest.raises(FileNotFoundError, match="missing"):
        profiler.dump()
    profiler.set_config()
    profiler.dump()
    assert [event["name"] for event in events()] == ["_fill"]


def test_mistakes_are_named():
    with pytest.raises(ArgumentError, match="'profile_al'"):
        profiler.set_config(profile_al=True)
    with pytest.raises(ArgumentError, match="run, stop"):
        profiler.set_state("start")
    with pytest.raises(ArgumentError, match="no 'server' process"):
        profiler.dump(profile_process="server")
    with pytest.raises(MXNetError, match="not started"):
        profiler.Event("load").stop()
