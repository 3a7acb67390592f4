"""A program for MXNet 1.9.1, which fits a curve and saves what it learned: `python train.py FOLDER`."""

import sys

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon, nd


class Curve(gluon.HybridBlock):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        with self.name_scope():
            self.hidden = gluon.nn.Dense(16, in_units=1)
            self.output = gluon.nn.Dense(1, in_units=16)

    def hybrid_forward(self, F, x):
        return self.output(F.tanh(self.hidden(x)))


def main(folder):
    # NumPy draws the numbers, because each library has a generator of its own.
    random = np.random.RandomState(0)
    x = nd.array(np.linspace(-3, 3, 60)).reshape((-1, 1))
    y = nd.sin(2 * x) + nd.array(random.normal(0, 0.1, x.shape))

    net = Curve()
    net.initialize(ctx=mx.cpu())
    for parameter in net.collect_params().values():
        parameter.set_data(nd.array(random.normal(0, 1, parameter.shape)))
    net.hybridize()

    squared_error = gluon.loss.L2Loss()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.05, "momentum": 0.9})
    losses = []
    for _ in range(300):
        with autograd.record():
            loss = squared_error(net(x), y)
        loss.backward()
        trainer.step(len(x))
        losses.append(loss.mean().asscalar())

    net.export(f"{folder}/curve")
    nd.save(f"{folder}/results.params", {"x": x, "y": y, "predictions": net(x), "losses": nd.array(losses)})
    print(f"The loss fell from {losses[0]:.4f} to {losses[-1]:.4f}.")


if __name__ == "__main__":
    main(sys.argv[1])
