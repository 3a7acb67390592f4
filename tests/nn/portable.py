"""Models and observations written once for both packages: `mx` is `mxnet` or `gluonlike`."""

import numpy as np

IMAGES = np.random.RandomState(0).uniform(-1, 1, (3, 2, 6, 5)).astype("float32")


def convnet(mx):
    nn = mx.gluon.nn
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(
            nn.Conv2D(4, 3, padding=1, dilation=2, groups=2, activation="relu"),
            nn.BatchNorm(),
            nn.Conv2D(3, (2, 1), strides=(2, 1), use_bias=False),
            nn.BatchNorm(scale=False, epsilon=0.01),
            nn.LeakyReLU(0.1),
            nn.Dropout(0.5),
            nn.Flatten(),
            nn.Dense(5, activation="tanh"),
            nn.LayerNorm(),
            nn.HybridLambda(lambda F, x: 1 - x * 2 + x),
            nn.Dropout(0),
            nn.Activation("softrelu"),
            nn.Dense(2, flatten=False),
        )
    return net


def layers(mx):
    """Layers by label, each with an input."""
    nn, random = mx.gluon.nn, np.random.RandomState(1)
    return {
        "conv1d": (nn.Conv1D(3, 2, strides=2, padding=1), random.randn(2, 2, 5)),
        "conv3d": (nn.Conv3D(2, (1, 2, 3), padding=(0, 1, 1)), random.randn(1, 2, 2, 3, 3)),
        "dense": (nn.Dense(3, flatten=False, use_bias=False), random.randn(2, 3, 4)),
        "embedding": (nn.Embedding(5, 3), np.array([[0, 4], [2, 2]])),
        "layernorm": (nn.LayerNorm(axis=1, epsilon=0.1), random.randn(2, 3, 4)),
        "batchnorm": (nn.BatchNorm(axis=2, use_global_stats=True), random.randn(2, 3, 4)),
    }


def fill(mx, block):
    """Give the parameters values that depend only on their order and shapes."""
    random = np.random.RandomState(2)
    for key, parameter in block._collect_params_with_prefix().items():
        low = 0.5 if key.endswith(("var", "gamma")) else -1
        parameter.set_data(mx.nd.array(random.uniform(low, 1, parameter.shape)))


def layer_outputs(mx):
    outputs = {}
    for label, (layer, values) in layers(mx).items():
        layer.initialize()
        layer(mx.nd.array(values))
        fill(mx, layer)
        outputs[label] = layer(mx.nd.array(values)).asnumpy().tolist()
    return outputs


def names(mx):
    """What MXNet's automatic naming makes of scopes, empty prefixes and sharing."""
    nn = mx.gluon.nn

    class Model(nn.HybridBlock):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.outside = nn.Dense(1)
            with self.name_scope():
                self.first = nn.Dense(1)
                self.body = nn.HybridSequential(prefix="")
                with self.body.name_scope():
                    self.body.add(nn.Dense(1), nn.Conv1D(1, 1), nn.Conv2D(1, 1), nn.Activation("relu"))
                self.stage = nn.HybridSequential(prefix="stage_")
                with self.stage.name_scope():
                    self.stage.add(
                        nn.Dense(1, activation="relu"), nn.BatchNorm(), nn.Dense(1, prefix="head_")
                    )
                self.table = nn.Embedding(1, 2)
                self.tied = nn.Dense(1, params=self.table.params)
            with self.name_scope():
                self.late = nn.Dense(1)
                self.offset = self.params.get_constant("offset", np.ones(1))

    def describe(block):
        found = []
        block.apply(lambda each: found.append([each.prefix, each.name, each.params.prefix]))
        return [found, list(block.collect_params()), list(block._collect_params_with_prefix())]

    with mx.name.NameManager():
        first = Model()
        described = [describe(model) for model in (first, Model(), Model(params=first.collect_params()))]
        net = convnet(mx)
        internals = net(mx.sym.var("data")).get_internals()
        inner = nn.SymbolBlock(internals["net_batchnorm1_fwd_output"], mx.sym.var("data"))
    return {
        "models": described,
        "internals": internals.list_outputs(),
        "symbol_block": [list(inner.collect_params()), list(inner._collect_params_with_prefix())],
        "text": [line for line in repr(net).splitlines() if "LayerNorm" not in line and "Conv" not in line],
    }


def fixed_initializers(mx):
    cases = {
        "bilinear_even": (mx.init.Bilinear(), (1, 2, 4, 4)),
        "bilinear_odd": (mx.init.Bilinear(), (1, 1, 3, 5)),
        "bilinear_two": (mx.init.Bilinear(), (1, 1, 2, 2)),
        "lstm_bias": (mx.init.LSTMBias(2.5), (12,)),
        "constant": (mx.init.Constant(1.5), (2,)),
    }
    values = {}
    for label, (initializer, shape) in cases.items():
        parameter = mx.gluon.Parameter("x_bias", shape=shape, init=initializer)
        parameter.initialize()
        values[label] = parameter.data().asnumpy().tolist()
    return values
