import json

import numpy as np
import pytest

import gluonlike as mx
from tests.compat.readers.portable import EXACT, RANDOM, RECORDING

RECORDED = json.loads(RECORDING.read_text())
DRAWS = 100


@pytest.mark.parametrize("name", EXACT)
def test_readers_give_what_mxnets_give(name):
    assert EXACT[name](mx) == RECORDED[name]


@pytest.mark.parametrize("name", RANDOM)
def test_random_augmentation_has_mxnets_means_and_deviations(name):
    measures, (means, deviations) = np.array(RANDOM[name](mx, DRAWS)), np.array(RECORDED[name])
    # The two round sizes and colours differently.
    rounding = np.where(means > 20, 1, 0.01)
    np.testing.assert_array_less(abs(measures.mean(0) - means), 4 * deviations / DRAWS**0.5 + rounding)
    np.testing.assert_array_less(abs(measures.std(0) - deviations), 0.25 * deviations + rounding)
