import pytest

from benchmarks.models import Perceptron, Recurrent
from benchmarks.workloads import WORKLOADS


@pytest.mark.parametrize(
    ("name", "milliseconds_at_400_gflops"),
    [("lm-train", 139), ("lstm-train", 92), ("gru-train", 69), ("elman-train", 23), ("cell-train", 7)],
)
def test_arithmetic_matches_the_limits_that_the_targets_were_set_from(name, milliseconds_at_400_gflops):
    assert round(WORKLOADS[name].model.flops() / 400e6) == milliseconds_at_400_gflops


def test_training_counts_no_gradient_for_the_data():
    # Two products with the 3 x 5 matrix and three with the 5 x 2 one, for each of 7 rows.
    assert Perceptron(widths=(3, 5, 2), batch=7).flops() == 2 * 7 * (2 * 15 + 3 * 10)


def test_a_second_bidirectional_layer_reads_both_directions():
    model = Recurrent(kind="elman", width=3, layers=2, steps=1, batch=1, bidirectional=True, inference=True)
    one_direction = (3 * 3 + 3 * 3) + (6 * 3 + 3 * 3)
    assert model.flops() == 2 * 2 * one_direction
