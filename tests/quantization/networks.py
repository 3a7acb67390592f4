"""Small networks with every kind of connection that quantization knows."""

import numpy as np

import gluonlike as mx
from gluonlike import nd, nn


class Mixed(nn.HybridBlock):
    def __init__(self):
        super().__init__(prefix="")
        self.first, self.norm = (
            nn.Conv2D(16, 3, use_bias=False, prefix="first_"),
            nn.BatchNorm(prefix="norm_"),
        )
        self.depthwise = nn.Conv2D(16, 3, padding=1, groups=16, prefix="depthwise_")
        self.grouped = nn.Conv2D(8, 1, groups=2, prefix="grouped_")
        self.last = nn.Conv2D(8, 3, prefix="last_")
        self.dropout, self.dense = nn.Dropout(0.5), nn.Dense(10, prefix="dense_")

    def hybrid_forward(self, F, x):
        x = F.Pooling(self.norm(self.first(x)).relu(), kernel=(2, 2), stride=(2, 2))
        x = x + self.depthwise(x)
        x = F.concat(self.grouped(x).clip(0, 6), F.Pooling(x, kernel=(3, 3), pad=(1, 1), pool_type="avg"))
        x = self.last(F.pad(x, "constant", (0, 0, 0, 0, 0, 1, 0, 1))).relu()
        return self.dense(self.dropout(F.flatten(x)))


def mixed():
    mx.random.seed(0)
    net = Mixed()
    net.initialize(mx.init.Xavier(magnitude=6))
    net(images(1))
    for vector in net.norm.params.values():
        vector.set_data(nd.random.uniform(0.5, 1.5, vector.shape))
    return net


def images(count, seed=0):
    return nd.array(np.random.default_rng(seed).standard_normal((count, 3, 12, 12)))


def relative_error(actual, expected):
    actual, expected = (array.asnumpy().astype(np.float64) for array in (actual, expected))
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def dense(weight, bias=0):
    layer = nn.Dense(len(weight), in_units=len(weight[0]))
    layer.initialize()
    layer.weight.set_data(nd.array(weight))
    layer.bias.set_data(nd.full(len(weight), bias))
    return layer
