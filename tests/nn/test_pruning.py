"""Layers made narrower through MXNet's private attributes, as GluonCV's pruned ResNets are."""

import pytest

from gluonlike import nd, nn


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_shape_that_is_cleared_is_inferred_again(hybridized):
    net = nn.HybridSequential()
    net.add(conv := nn.Conv2D(8, 1, use_bias=False), norm := nn.BatchNorm(in_channels=8))
    conv._kwargs["num_filter"], conv.weight._shape = 5, [5, 3, 1, 1]
    for parameter in norm.params.values():
        parameter._shape = None
    net.initialize()
    net.hybridize(hybridized)
    assert net(nd.ones((2, 3, 4, 4))).shape == (2, 5, 4, 4)
    assert norm.gamma.data().asnumpy().tolist() == [1] * 5
