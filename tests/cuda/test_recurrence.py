"""Recurrent layers, in one launch and step by step, against the references on the CPU in float64."""

import itertools

import numpy as np
import pytest

from gluonlike import nd, rnn
from gluonlike.core.types import ArrayType
from gluonlike.kernels.backend import Matrix
from gluonlike.kernels.cuda import persistent
from gluonlike.kernels.cuda.persistent import PERSISTENT, Limits, choose_tiling
from gluonlike.ops.nn.rnn.stack import RNN
from tests.cuda.comparison import check, normal, watch_kernels

CELLS = [{"mode": "lstm"}, {"mode": "gru"}, {"mode": "rnn_tanh"}]
VARIANTS = [{"mode": "rnn_relu"}, {"mode": "lstm", "lstm_state_clip_min": -0.25, "lstm_state_clip_max": 0.25}]
PROJECTED = {"mode": "lstm", "projection_size": 5}

# From NVIDIA's specifications.
T4, A100, H100 = Limits(40, 64 << 10), Limits(108, 163 << 10), Limits(132, 227 << 10)


@pytest.fixture
def kernels(gpu, monkeypatch):
    return watch_kernels(monkeypatch)


def recurrences(kernels):
    return [kernel.grid for kernel in kernels if kernel.name == "recur"]


def check_layers(gpu, options, units, dtype="float32", ragged=False, layers=2, steps=4, batch=3):
    options = options | {"state_size": units, "num_layers": layers, "state_outputs": True}
    options |= {"bidirectional": ragged, "use_sequence_length": ragged, "p": 0.25 * ragged}
    op, data = RNN.from_attributes(options), normal(steps, batch, 6)
    shapes = op.parameter_shapes(ArrayType(data.shape))
    names = op.input_names()[1 : -1 if ragged else None]
    arrays = [normal(*shapes[name], scale=units**-0.5) for name in names]
    lengths = [steps - 3 * np.arange(batch) % steps] * ragged
    plan = check(lambda F, *x: F.RNN(*x, **options), [data, *arrays, *lengths], gpu, dtype)
    assert "kernel rnn_layer_gradient" in plan


@pytest.mark.parametrize(
    ("options", "dtype"),
    [*((cell, "float32") for cell in CELLS + VARIANTS), *((cell, "float16") for cell in CELLS[1:])],
    ids=str,
)
def test_each_layer_is_one_launch_forward_and_one_backward(gpu, kernels, options, dtype):
    check_layers(gpu, options, 13, dtype)
    assert len(recurrences(kernels)) == 4


@pytest.mark.parametrize(
    ("options", "dtype"), [*((cell, "float32") for cell in CELLS), (CELLS[0], "float16")], ids=str
)
def test_blocks_share_a_layer_in_both_directions_with_lengths(gpu, kernels, options, dtype):
    check_layers(gpu, options, 131, dtype, ragged=True)
    assert [grid.cooperative for grid in recurrences(kernels)] == [True] * 8


@pytest.mark.parametrize(("steps", "batch"), [(1, 1), (2, 1), (3, 23)])
@pytest.mark.parametrize("limits", [Limits(8, 99 << 10), Limits(7, 9000)], ids=str)
def test_sequences_are_dealt_to_teams_and_staged_in_tiles(gpu, kernels, monkeypatch, limits, steps, batch):
    monkeypatch.setattr(persistent, "gpu_limits", lambda: limits)
    check_layers(gpu, CELLS[2], 131, ragged=True, layers=1, steps=steps, batch=batch)
    assert len(grids := recurrences(kernels)) == 4
    assert all(g.blocks <= limits.multiprocessors and g.shared_bytes <= limits.shared_bytes for g in grids)


@pytest.mark.parametrize(("ragged", "dtype"), [(False, "float32"), (True, "float32"), (True, "float16")])
@pytest.mark.parametrize("options", [*CELLS, PROJECTED], ids=str)
def test_what_does_not_fit_runs_step_by_step(gpu, kernels, monkeypatch, options, ragged, dtype):
    if options is not PROJECTED:
        monkeypatch.setattr(persistent, "gpu_limits", lambda: Limits(1, 512))
    check_layers(gpu, options, 37, dtype, ragged)
    assert not recurrences(kernels)


def test_a_new_batch_size_or_length_compiles_nothing(gpu, kernels):
    layer = rnn.GRU(13)
    layer.initialize(ctx=gpu)
    for steps, batch in (5, 2), (2, 41):
        layer(nd.ones((steps, batch, 3), gpu))
    first, second = (kernel for kernel in kernels if kernel.name == "recur")
    assert first.code == second.code
    assert first.grid != second.grid


@pytest.mark.parametrize(("limits", "most_units"), [(T4, 640), (A100, 864), (H100, 1056)])
def test_lstms_fit_up_to_the_size_that_the_docs_give(limits, most_units):
    def tilings(units):
        forward, backward = Matrix(None, units, units, True, 4), Matrix(None, 4 * units, units, False)
        return [(weights, choose_tiling(weights, limits)) for weights in (forward, backward)]

    for weights, tiling in itertools.chain(*map(tilings, range(1, most_units + 1))):
        assert tiling.padded_depth >= weights.depth
        assert tiling.members * tiling.units >= weights.columns
        assert tiling.members <= limits.multiprocessors
    assert not all(tiling for _, tiling in tilings(most_units + 1))


def test_the_trial_passes_with_every_multiprocessor_and_extra_shared_memory(machine, kernels):
    assert PERSISTENT.retry().state == "on"
    deep, _ = recurrences(kernels)
    assert deep.blocks == machine.attributes["MultiProcessorCount"]
    assert deep.shared_bytes > 48 << 10


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        pytest.param("(int)(*counter - arrivals) < 0", "false", "RaceError", id="blocks do not wait"),
        pytest.param("slice = 1; slice <", "slice = 2; slice <", "differs", id="a slice is left out"),
    ],
)
def test_a_faulty_kernel_is_switched_off(machine, gpu, kernels, monkeypatch, tmp_path, right, wrong, reason):
    monkeypatch.setattr(persistent, "_HELPERS", persistent._HELPERS.replace(right, wrong))
    monkeypatch.setattr(PERSISTENT, "_verdicts", {})
    monkeypatch.setattr(PERSISTENT, "_file", lambda: tmp_path / "verdict")
    with pytest.warns(UserWarning, match=f"'recurrence' is switched off.*{reason}"):
        assert not PERSISTENT.is_on()
    kernels.clear()
    check_layers(gpu, CELLS[0], units=37)
    assert not recurrences(kernels)


@pytest.mark.parametrize(
    ("attribute", "value"), [("CooperativeLaunch", 0), ("MaxRegistersPerBlock", 1 << 15)]
)
def test_a_gpu_that_lacks_what_it_needs_runs_step_by_step(
    machine, gpu, kernels, monkeypatch, attribute, value
):
    machine.attributes[attribute] = value
    monkeypatch.setattr(PERSISTENT, "_verdicts", {})
    monkeypatch.setattr(PERSISTENT, "_requires", persistent.gpu_limits.__wrapped__)
    check_layers(gpu, CELLS[0], units=37)
    assert PERSISTENT.verdict().state == "unavailable"
    assert not recurrences(kernels)
