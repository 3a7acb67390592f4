"""Seeded data and weights, the same in every framework and NumPy version."""

import numpy as np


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


def parameter(position: int, shape: tuple[int, ...]) -> np.ndarray:
    """The starting value of a network's parameter, given its position among them."""
    values = uniform(*shape, seed=100 + position)
    values *= shape[-1] ** -0.5
    return values
