import pytest
from numpy.testing import assert_allclose

import gluonlike as mx
from gluonlike.core.state import override
from tests.training.scenarios import OPTIMIZERS, values


def trained(name, ctx):
    updater = mx.optimizer.get_updater(
        mx.optimizer.create(name, wd=0.1, clip_gradient=0.5, **OPTIMIZERS[name])
    )
    weight = mx.nd.array(values(0, 3, 5), ctx)
    for step in range(3):
        updater(0, mx.nd.array(values(1 + step, 3, 5), ctx), weight)
    return weight.asnumpy()


@pytest.mark.parametrize("use_kernels", [False, True], ids=["reference", "kernels"])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizers_follow_the_cpu(name, use_kernels, gpu):
    expected = trained(name, mx.cpu())
    with override(use_kernels=use_kernels):
        assert_allclose(trained(name, gpu), expected, rtol=1e-4, atol=1e-5)
