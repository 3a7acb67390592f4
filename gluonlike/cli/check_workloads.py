"""The small models of `gluonlike check`. Between them they take every fast path."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gluonlike import autograd, nd, nn, rnn
from gluonlike.core.context import Context
from gluonlike.core.types import Array, Shape
from gluonlike.ops.quantized.primitives import ConvolveInt8
from gluonlike.training import Trainer
from gluonlike.training.loss import SoftmaxCrossEntropyLoss


class Comparison(NamedTuple):
    compute: Callable[[Context], list[Array]]
    tolerance: float


def _uniform(shape: Shape, seed: int = 0) -> Array:
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape)


def _prepared(net: nn.HybridBlock, device: Context, dtype: str = "float32") -> nn.HybridBlock:
    """With the same weights on every device, and small enough for no unit to saturate."""
    net.cast(dtype)
    net.initialize("zeros", device)
    for seed, parameter in enumerate(net.collect_params().values()):
        values = _uniform(parameter.shape, seed) / np.sqrt(np.prod(parameter.shape[1:]))
        parameter.set_data(nd.array(values, dtype=dtype))
    net.hybridize()
    return net


def _layer(build: Callable[[], nn.HybridBlock], shape: Shape, dtype: str = "float32") -> Comparison:
    """Its result and all its gradients."""

    def compute(device: Context) -> list[Array]:
        net, data = nn.HybridSequential(), nd.array(_uniform(shape), device, dtype)
        net.add(build())
        _prepared(net, device, dtype)
        data.attach_grad()
        with autograd.record():
            result = net(data)
        result.backward(nd.array(_uniform(result.shape, seed=1), device, dtype))
        gradients = [parameter.grad() for parameter in net.collect_params().values()]
        return [array.asnumpy() for array in (result, data.grad, *gradients)]

    return Comparison(compute, 1e-2 if dtype == "float16" else 1e-4)


def _int8_convolution(device: Context) -> list[Array]:
    shapes = {"uint8": (2, 14, 14, 32), "int8": (48, 32, 3, 3)}
    codes = (
        nd.array((_uniform(shape) * 127).astype(int).astype(dtype), device, dtype)
        for dtype, shape in shapes.items()
    )
    return [ConvolveInt8((1, 1), (1, 1), (1, 1), 1, zero_point=5)(*codes).asnumpy()]


class LanguageModel(NamedTuple):
    width: int
    words: int
    steps: int
    batch: int

    def __str__(self) -> str:
        return (
            f"2 LSTM layers of {self.width} units on {self.words:,} words, "
            f"{self.steps} steps, batch {self.batch}, float32"
        )

    def training_step(self, device: Context) -> Callable[[], Any]:
        """It returns the loss for each word."""
        net = nn.HybridSequential()
        net.add(
            nn.Embedding(self.words, self.width),
            rnn.LSTM(self.width, 2, input_size=self.width),
            nn.HybridLambda(lambda F, outputs: outputs.reshape((-1, self.width))),
            nn.Dense(self.words, in_units=self.width),
        )
        loss = SoftmaxCrossEntropyLoss()
        loss.hybridize()
        trainer = Trainer(_prepared(net, device).collect_params(), "sgd", {"learning_rate": 1})
        text = np.random.default_rng(0).integers(self.words, size=(self.steps + 1, self.batch))
        words, following = nd.array(text[:-1], device), nd.array(text[1:].ravel(), device)

        def step() -> Any:
            with autograd.record():
                losses = loss(net(words), following)
            losses.backward()
            trainer.step(len(losses))
            return losses

        return step

    def losses(self, device: Context) -> list[Array]:
        """Of enough steps for the later ones to be replayed."""
        step = self.training_step(device)
        return [step().asnumpy() for _ in range(6)]


TIMED_MODEL = LanguageModel(width=650, words=10_000, steps=35, batch=20)

_DENSE = functools.partial(nn.Dense, 72, "tanh", in_units=200)
_CONVOLUTION = functools.partial(nn.Conv2D, 24, 3, strides=2, padding=1, in_channels=16)
_LSTM = functools.partial(rnn.LSTM, 200, input_size=24)

COMPARISONS = {
    "Dense": _layer(_DENSE, (33, 200)),
    "Dense float16": _layer(_DENSE, (33, 200), "float16"),
    "Conv2D": _layer(_CONVOLUTION, (3, 16, 15, 14)),
    "Conv2D float16": _layer(_CONVOLUTION, (3, 16, 15, 14), "float16"),
    "transposed": _layer(
        lambda: nn.Conv2DTranspose(8, 4, strides=2, padding=1, in_channels=16), (3, 16, 7, 6)
    ),
    "int8 Conv2D": Comparison(_int8_convolution, 0),
    "LSTM": _layer(_LSTM, (6, 5, 24)),
    "LSTM float16": _layer(_LSTM, (6, 5, 24), "float16"),
    "GRU": _layer(lambda: rnn.GRU(72, bidirectional=True, input_size=24), (6, 5, 24)),
    "Elman": _layer(lambda: rnn.RNN(72, activation="tanh", input_size=24), (6, 5, 24)),
    "training": Comparison(LanguageModel(width=16, words=50, steps=4, batch=3).losses, 1e-4),
}
