import math

import pytest

from benchmarks.contenders import GLUONLIKE, MXNET, PYTORCH
from benchmarks.groups import new_sizes
from benchmarks.groups.first_call import duration_cells
from benchmarks.groups.flat_memory import level_cells
from benchmarks.groups.scaling import factor_cells
from benchmarks.groups.speed import memory_cells, target_cells
from benchmarks.models import Perceptron
from benchmarks.results import Measurement, Standings
from benchmarks.workloads import CloseTo, FasterThanPeers

MODEL = Perceptron(widths=(3, 2), batch=1)
MET, NOT_MET = "met", "**not met**"


def took(seconds, peak=100, growth=10, fall=0.1):
    return Measurement(seconds, peak, growth, fingerprint=[2.0, fall])


@pytest.mark.parametrize(
    ("ours", "mxnet", "pytorch", "expected"),
    [
        (took(2), took(3), took(9), MET),
        (took(2), took(2.9), took(9), NOT_MET),
        (took(2), None, took(9), "met, but a peer failed"),
        (took(2), None, None, "not measured"),
        (None, took(3), took(9), "not measured"),
        (took(1, fall=0), took(3), took(9), f"{NOT_MET}: results differ"),
        (took(1, fall=math.nan), took(3), None, f"{NOT_MET}: results differ"),
    ],
)
def test_a_target_needs_the_right_result_ahead_of_the_fastest_peer(ours, mxnet, pytorch, expected):
    standings = Standings(MODEL, {GLUONLIKE: ours, MXNET: mxnet, PYTORCH: pytorch})
    assert target_cells(FasterThanPeers(1.5), standings) == ["1.5x", expected]


@pytest.mark.parametrize(("seconds", "expected"), [(3, f"{MET} (1.50x)"), (4, f"{NOT_MET} (2.00x)")])
def test_a_target_against_another_model_ignores_the_peers_times(seconds, expected):
    standings = Standings(MODEL, {GLUONLIKE: took(seconds), PYTORCH: took(0.1)}, beside=took(2))
    assert target_cells(CloseTo("other", MODEL, 1.5), standings)[1] == expected


def test_peak_memory_and_its_growth_are_judged_apart():
    standings = Standings(MODEL, {GLUONLIKE: took(1, 90, 50), PYTORCH: took(1, 300, 20)})
    assert memory_cells(standings) == ["90 / 300", MET, "50 / 20", NOT_MET]


def test_memory_is_flat_despite_a_warm_up_but_not_with_a_slow_leak():
    assert level_cells([min(step, 50) for step in range(1000)])[-1] == MET
    assert level_cells([50 + step / 500 for step in range(1000)])[-1] == NOT_MET


@pytest.mark.parametrize(
    ("seconds", "growth", "expected"), [(11, 110, MET), (12, 50, NOT_MET), (5, 120, NOT_MET)]
)
def test_scaling_bounds_both_time_and_memory(seconds, growth, expected):
    assert factor_cells(took(1, growth=10), took(seconds, growth=growth))[-1] == expected


def test_memory_levels_off_once_a_cache_is_full_but_not_if_every_size_leaves_something():
    assert new_sizes.level_cells([200 + 5 * min(size, 100) for size in range(240)])[-1] == MET
    assert new_sizes.level_cells([200 + size / 4 for size in range(240)])[-1] == NOT_MET


@pytest.mark.parametrize(("seconds", "expected"), [(8, MET), (8.1, NOT_MET)])
def test_a_first_call_is_held_to_its_limit(seconds, expected):
    assert duration_cells(seconds, longest=8)[-1] == expected
