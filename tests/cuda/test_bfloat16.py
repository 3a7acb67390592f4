import pytest

import gluonlike as mx
from gluonlike import nd, nn
from gluonlike.core.precision import using_policy
from gluonlike.errors import DeviceError
from gluonlike.training import amp


def mixed(hybridize):
    layer = nn.Dense(2, in_units=2)
    layer.initialize(ctx=mx.gpu())
    layer.hybridize(hybridize)
    with using_policy(amp.policy_for("bfloat16")):
        layer(nd.ones((1, 2), mx.gpu()))


@pytest.mark.parametrize(
    "call",
    [
        lambda: nd.zeros(2, mx.gpu(), "bfloat16"),
        lambda: nd.array([1], mx.gpu(), "bfloat16"),
        lambda: nd.ones(2, mx.gpu()).astype("bfloat16"),
        lambda: nd.ones(2, dtype="bfloat16").as_in_context(mx.gpu()),
        lambda: mixed(hybridize=False),
        lambda: mixed(hybridize=True),
    ],
)
def test_bfloat16_is_refused_by_name(call, gpu):
    with gpu, pytest.raises(DeviceError, match="bfloat16 runs only on the CPU"):
        call()
