"""Blocks made from functions."""

import numpy as np

from gluonlike import autograd, nd, nn, random


class Program(nn.HybridBlock):
    """`function(F, *inputs, **layers)` as a block."""

    def __init__(self, function, **layers):
        super().__init__()
        self._function, self._layers = function, layers
        for name, layer in layers.items():
            self.register_child(layer, name)

    def hybrid_forward(self, F, *inputs):
        return self._function(F, *inputs, **self._layers)


def block(function, hybridized=True, **layers):
    net = Program(function, **layers)
    net.initialize()
    net.hybridize(hybridized)
    return net


def tracked(values):
    array = nd.array(values)
    array.attach_grad()
    return array


def train(function, hybridized, layers, *inputs):
    """All that two seeded training calls and a prediction leave behind."""
    random.seed(3)
    net, arrays, seen = block(function, hybridized, **layers()), [tracked(each) for each in inputs], []
    for _ in range(2):
        with autograd.record():
            results = net(*arrays)
            loss = nd.add_n(*[(result * result).sum() for result in results])
        loss.backward()
        parameters = net.collect_params().values()
        left = [*results, *(array.grad for array in arrays), *(each.data() for each in parameters)]
        left += [each.grad() for each in parameters if each.grad_req != "null"]
        seen += [array.asnumpy() for array in left]
    return [*seen, *(array.asnumpy() for array in [*net(*arrays), nd.random.uniform(shape=3)])]


def assert_all_close(found, expected, tolerance=1e-4):
    for one, other in zip(found, expected, strict=True):
        values = one.asnumpy() if isinstance(one, nd.NDArray) else one
        assert values.shape == np.shape(other)
        np.testing.assert_allclose(values, other, rtol=tolerance, atol=tolerance, equal_nan=False)
