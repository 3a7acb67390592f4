"""Seeded data and weights, the same in every framework and NumPy version."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from benchmarks import changing_models, layers, operators


def uniform(*shape: int, seed: int) -> np.ndarray:
    """Values between -1 and 1, made in place so that they do not set the peak memory."""
    values = np.random.default_rng(seed).random(shape, dtype=np.float32)
    values *= 2
    values -= 1
    return values


def inputs(*shape: int) -> np.ndarray:
    return uniform(*shape, seed=0)


def targets(*shape: int) -> np.ndarray:
    return uniform(*shape, seed=1)


def tokens(*shape: int, vocabulary: int) -> np.ndarray:
    return np.random.default_rng(2).integers(vocabulary, size=shape)


def labels(count: int, *, classes: int) -> np.ndarray:
    return np.random.default_rng(3).integers(classes, size=count)


def operands(operator: operators.Operator) -> list[np.ndarray]:
    return [
        1 + tokens(*each.shape, vocabulary=each.limit - 1)
        if isinstance(each, operators.Indices)
        else uniform(*each, seed=10 + position)
        for position, each in enumerate(operator.inputs)
    ]


def tagged_batches(model: changing_models.Tagging) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for length in model.lengths:
        yield (
            tokens(length, model.batch, vocabulary=model.vocabulary),
            labels(length * model.batch, classes=model.tags),
        )


def corners(*shape: int) -> np.ndarray:
    """Boxes within the unit square, with sides from a twentieth to a half."""
    sizes = 0.275 + 0.225 * uniform(*shape, 2, seed=4)
    low = (1 - sizes) * np.abs(uniform(*shape, 2, seed=5))
    return np.concatenate([low, low + sizes], -1)


def detections(batch: int, classes: int, anchors: int) -> np.ndarray:
    """Rows of class, score and corners. Each class has the same boxes, and a tenth score above 0.01."""
    rows = np.empty((batch, classes, anchors, 6), np.float32)
    rows[..., 0] = np.arange(classes)[:, None]
    rows[..., 1] = np.abs(uniform(batch, classes, anchors, seed=6)) ** 44
    rows[..., 2:] = corners(batch, 1, anchors)
    return rows.reshape(batch, -1, 6)


def parameter(position: int, shape: tuple[int, ...]) -> np.ndarray:
    """The starting value of a network's parameter, given its position among them."""
    values = uniform(*shape, seed=100 + position)
    values *= shape[-1] ** -0.5
    return values


def layer_parameters(description: list[layers.Layer]) -> Iterator[np.ndarray]:
    """A convolutional network's starting values, running statistics included, in Gluon's order.

    Their scales carry the image through to the output, so that comparing outputs checks every layer.
    """
    seeds = count(100)

    def around(center: float, spread: float, *shape: int) -> np.ndarray:
        values = uniform(*shape, seed=next(seeds))
        values *= spread
        values += center
        return values

    for layer in layers.leaves(description):
        match layer:
            case layers.Convolution() | layers.Deconvolution():
                yield around(0, math.sqrt(6 / math.prod(layer.weight_shape[1:])), *layer.weight_shape)
                if isinstance(layer, layers.Convolution) and layer.bias:
                    yield around(0, 0.2, layer.outputs)
            case layers.BatchNorm(channels):
                for center in (1, 0, 0, 1):  # Scale, shift, mean and variance.
                    yield around(center, 0.2, channels)
            case layers.Dense(in_units, units):
                yield around(0, in_units**-0.5, units, in_units)
                yield around(0, 0.2, units)
