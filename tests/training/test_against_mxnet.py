from pathlib import Path

import numpy as np
import pytest

import gluonlike as mx
from tests.training.scenarios import SCENARIOS


@pytest.mark.parametrize("name", SCENARIOS)
def test_results_match_those_recorded_from_mxnet(name):
    with np.load(Path(__file__).with_name("mxnet.npz")) as recorded:
        np.testing.assert_allclose(SCENARIOS[name](mx), recorded[name], rtol=2e-5, atol=2e-6)
