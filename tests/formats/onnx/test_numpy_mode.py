"""Blocks that are written for `np` arrays."""

import numpy
import pytest

from gluonlike import nn, np
from tests.formats.onnx.support import exported


def compute(xp, x):
    is_between, whole = (x > 0) & ~(x >= 1), (x * 3).astype("int32")
    results = xp.where(is_between, x, -x), x[x > 0], x[0, 1], x[::-1] @ x.T, xp.round(x * 3), x.sum()
    return *results, whole >= 0.5, whole == 2**40, (x < 0) ^ is_between


class Computing(nn.HybridBlock):
    def forward(self, x):
        return compute(np, x)


@pytest.mark.parametrize("has_example", [True, False])
def test_results_are_numpys(tmp_path, has_example):
    block, example = Computing(), np.ones((3, 4))
    block.hybridize()
    block(example)
    model = exported(tmp_path, block, *[example] * has_example)
    for shape in (3, 4), (1, 6):
        x = numpy.random.default_rng(0).standard_normal(shape, "float32")
        for got, wanted in zip(model(x), compute(numpy, x), strict=True):
            numpy.testing.assert_allclose(got, wanted, 1e-5, strict=True)
