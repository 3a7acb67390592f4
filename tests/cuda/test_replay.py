"""Programs replay as CUDA graphs, and give what they give without."""

import importlib
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from benchmarks.workloads import resized
from gluonlike import autograd, nd, nn
from gluonlike.compiler import in_place
from gluonlike.errors import ArgumentError
from gluonlike.kernels.cuda import device, replay
from tests.support import standin
from tests.support.standin import cublas, hardware, streams

cupy = standin.MODULES["cupy"]
WEIGHTS = np.random.default_rng(0).uniform(-1, 1, (3, 4, 4)).astype(np.float32)


def network(*devices):
    net = nn.HybridSequential()
    net.add(*(nn.Dense(4, "tanh", use_bias=False, in_units=4) for _ in WEIGHTS))
    net.initialize(ctx=list(devices))
    for layer, weight in zip(net, WEIGHTS, strict=True):
        layer.weight.set_data(nd.array(weight))
    net.hybridize()
    return net


def by_numpy(x):
    """The result, and the gradient of its sum."""
    states = [x]
    for weight in WEIGHTS:
        states.append(np.tanh(states[-1] @ weight.T))
    gradient = np.ones_like(x)
    for weight, state in zip(WEIGHTS[::-1], states[:0:-1], strict=True):
        gradient = (gradient * (1 - state**2)) @ weight
    return states[-1], gradient


def batch(seed, rows=2):
    return np.random.default_rng(seed).uniform(-1, 1, (rows, 4)).astype(np.float32)


def assert_predicts(net, x, device):
    assert_allclose(net(nd.array(x, device)).asnumpy(), by_numpy(x)[0], atol=1e-5)


@pytest.fixture
def runs():
    replay.runs.clear()
    return replay.runs


def language_model_step(monkeypatch, device):
    monkeypatch.setenv("BENCHMARK_GLUON_PACKAGE", "gluonlike")
    script = importlib.import_module("benchmarks.frameworks.gluon")
    monkeypatch.setattr(script, "CONTEXT", device)
    model = resized("lm-train", width=8, steps=3, batch=2, vocabulary=11)
    assert model.dropout > 0
    return script.build(model)


def test_a_steady_step_of_lm_train_makes_at_most_ten_launches(machine, monkeypatch):
    step, counts, losses = language_model_step(monkeypatch, mx.gpu(0)), [], []
    for _ in range(16):
        machine.launches = 0
        losses.append(step().item())
        counts.append(machine.launches)
    assert counts[0] > 30
    assert max(counts[8:]) <= 10
    on_cpu = language_model_step(monkeypatch, mx.cpu())
    assert_allclose(losses, [on_cpu().item() for _ in losses], rtol=1e-4)


def test_training_gives_the_same_bits_without_graphs(gpu, monkeypatch, runs):
    def losses():
        step = language_model_step(monkeypatch, gpu)
        return [step().item() for _ in range(8)]

    replayed = losses()
    assert runs["hit"] > 0
    monkeypatch.setenv("GLUONLIKE_GPU_DISABLE", "graphs")
    in_place._prepare.cache_clear()
    runs.clear()
    assert_array_equal(losses(), replayed)
    assert not runs


def test_calls_that_overlap_keep_their_own_results_and_gradients(gpu, runs):
    net = network(gpu)
    for turn in range(6):
        given = [batch(3 * turn + index) for index in range(3)]
        inputs = [nd.array(x, gpu) for x in given]
        for x in inputs:
            x.attach_grad()
        with autograd.record():
            outputs = [net(x) for x in inputs]
        for index in 1, 0, 2:
            outputs[index].backward()
        for values, x, output in zip(given, inputs, outputs, strict=True):
            assert_allclose([output.asnumpy(), x.grad.asnumpy()], by_numpy(values), atol=1e-5)
        del inputs, outputs, x, output
    assert runs["hit"] > 0


def test_sizes_and_devices_may_alternate(machine, runs):
    devices = mx.gpu(0), mx.gpu(1)
    net = network(*devices)
    for turn in range(36):
        assert_predicts(net, batch(turn, rows=1 + turn % 3), devices[turn % 2])
    assert runs["hit"] >= 6


def test_threads_share_a_model(gpu, runs):
    net = network(gpu)

    def predict(thread):
        for turn in range(40):
            assert_predicts(net, batch(100 * thread + turn), gpu)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(predict, range(3)))
    assert runs["hit"] > 0


def test_another_thread_may_wait_for_the_gpu_during_a_recording(machine, monkeypatch):
    begin_capture, waits, net = streams.Stream.begin_capture, [], network(mx.gpu(0))

    def begin_and_pause(stream):
        begin_capture(stream)
        waits.append(pool.submit(nd.waitall))
        wait(waits, timeout=0.2)

    monkeypatch.setattr(streams.Stream, "begin_capture", begin_and_pause)
    with ThreadPoolExecutor(1) as pool:
        for _ in range(3):
            assert_predicts(net, batch(0), mx.gpu(0))
    assert {each.exception() for each in waits} == {None}


def test_no_graph_comes_between_the_kernels_of_another_threads_product(machine, monkeypatch, runs):
    product, replays, net, x = cublas._product, [], network(mx.gpu(0)), nd.array(batch(0), mx.gpu(0))
    large = nd.ones((64, 64), mx.gpu(0))  # Its product takes none of the blocks that the graph points at.

    def pause_between_kernels(a, b, how):
        if a.shape[-1] == 64:
            replays.append(pool.submit(lambda: net(x).asnumpy()))
            wait(replays, timeout=0.5)
        return product(a, b, how)

    for _ in range(2):
        net(x)
    monkeypatch.setattr(cublas, "_product", pause_between_kernels)
    with ThreadPoolExecutor(1) as pool:
        assert_array_equal(nd.dot(large, large).asnumpy(), 64)
    assert_allclose(replays[0].result(), by_numpy(batch(0))[0], atol=1e-5)
    assert runs["hit"] == 1


def test_threads_that_race_get_one_result_for_a_gpu(machine):
    both_inside = threading.Barrier(2)
    make = device.per_gpu(lambda: [both_inside.wait(timeout=30)])
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: make(), range(2))
    assert first is second


def test_a_replay_reads_new_weights(gpu, runs):
    net, x = network(gpu), nd.array(batch(0), gpu)
    for scale in range(6):
        net[2].weight.set_data(nd.array(WEIGHTS[2] * scale))
        hidden = np.tanh(np.tanh(batch(0) @ WEIGHTS[0].T) @ WEIGHTS[1].T)
        assert_allclose(net(x).asnumpy(), np.tanh(hidden @ WEIGHTS[2].T * scale), atol=1e-5)
    assert runs["hit"] > 0


def test_a_replay_reports_a_bad_id(gpu, runs):
    net, ids = nn.HybridSequential(), nd.zeros(3, gpu)
    net.add(nn.Embedding(5, 4), nn.Dense(2, "tanh"))
    net.initialize(ctx=gpu)
    net.hybridize()
    for _ in range(6):
        net(ids).asnumpy()
    ids[:], hits = 7, runs["hit"]
    with pytest.raises(ArgumentError, match="Embedding id 7 is outside"):
        net(ids).asnumpy()
    assert runs["hit"] == hits + 1


def test_an_input_that_keeps_moving_is_left_out_of_the_graph(machine, monkeypatch):
    monkeypatch.setattr(replay, "_REVIEW_PERIOD", 8)
    net, values = network(mx.gpu(0)), batch(0, rows=40)
    data, counts = nd.array(values, mx.gpu(0)), []
    for start in range(0, 40, 2):
        machine.launches = 0
        assert_allclose(
            net(data[start : start + 2]).asnumpy(), by_numpy(values)[0][start : start + 2], atol=1e-5
        )
        counts.append(machine.launches)
    assert (counts[1], counts[-1]) == (6, 2)


def test_a_program_keeps_a_bounded_number_of_graphs_and_no_memory(machine, monkeypatch):
    monkeypatch.setattr(replay, "_MOST_KEYS", 2)
    net, data = network(mx.gpu(0)), nd.array(batch(0, rows=8), mx.gpu(0))
    net(data[:2])
    used = machine.used[0]

    def launches(start):
        for _ in range(4):
            machine.launches = 0
            net(data[start : start + 2])
            yield machine.launches

    for start in 2, 4, 6, 2:
        first, *_, last = launches(start)
        assert (first, last) == (6, 1)
    assert machine.used[0] == used


def test_a_recording_that_fails_costs_a_warning_and_no_result(machine, monkeypatch):
    end_capture = streams.Stream.end_capture

    def invalidated(stream):
        end_capture(stream)
        raise hardware.CUDARuntimeError("cudaErrorStreamCaptureInvalidated")

    monkeypatch.setattr(streams.Stream, "end_capture", invalidated)
    net = network(mx.gpu(0))
    with warnings.catch_warnings(record=True, action="always") as caught:
        for turn in range(8):
            assert_predicts(net, batch(turn), mx.gpu(0))
    (warning,) = caught
    assert str(warning.message).endswith("recording one failed: cudaErrorStreamCaptureInvalidated")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: cupy.empty(3), "an allocation"),
        (lambda x: x.get(), "a wait"),
        (lambda x: x.fill(0), "an operation of CuPy's"),
        (lambda x: x.device.synchronize(), "whole device"),
        (lambda x: streams.enqueue(0, print), "another stream"),
    ],
)
def test_the_stand_in_refuses_what_a_graph_cannot_hold(machine, mistake, message):
    x = cupy.ones(3)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        with pytest.raises(hardware.Misuse, match=message):
            mistake(x)
        stream.end_capture()


def test_the_stand_in_replays_the_recorded_arguments_until_they_are_freed(machine):
    source = 'extern "C" __global__ void add(float* x, float amount) { x[0] += amount; }'
    add, x = cupy.RawKernel(source, "add").kernel, cupy.zeros(1, np.float32)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        add((1,), (1,), (x, np.float32(2)))
        graph = stream.end_capture()
    assert x.item() == 0
    graph.launch()
    graph.launch()
    assert x.item() == 4
    del x
    with pytest.raises(hardware.Misuse, match="No array"):
        graph.launch()
