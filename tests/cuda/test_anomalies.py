"""`autograd.detect_anomaly` on a GPU."""

import pytest

from gluonlike import autograd, nd
from gluonlike.errors import AnomalyError


def test_a_nan_is_found_in_both_directions(gpu):
    x = nd.array([0, 4], gpu)
    x.attach_grad()
    with autograd.record(), autograd.detect_anomaly():
        with pytest.raises(AnomalyError, match=r"log made a NaN.*from -4 to -0"):
            nd.log(-x)
        lengths = (x * x).sqrt()
    with pytest.raises(AnomalyError, match="mul made a NaN"):
        lengths.backward()
