"""Seeded inputs, and compact results from PyTorch and MXNet, which the tests cannot import.

This module and the two with cases also run in those frameworks' environments, so they need only NumPy.
"""

import functools
import zlib
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "recorded"
PROJECTIONS = 4


def seeded(label, shape, scale=1.0):
    """Uniform float32 values that depend only on the arguments. NumPy keeps `RandomState` frozen."""
    generator = np.random.RandomState(zlib.crc32(label.encode()))
    return generator.uniform(-scale, scale, shape).astype(np.float32)


def weight(name, shape):
    """Values that keep the gates away from saturation at any size."""
    return seeded(name, shape, 1.5 / np.sqrt(np.prod(shape[1:])) if len(shape) > 1 else 0.5)


def digest(arrays):
    """Per array: its norm, and random projections that any wrong element or shape would move."""
    return np.array(
        [
            [np.linalg.norm(array), *_directions(array.shape) @ array.astype(np.float64).ravel()]
            for array in arrays.values()
        ],
        np.float32,
    )


def assert_matches(arrays, recorded, tolerance=2e-5):
    for name, got, expected in zip(arrays, digest(arrays), recorded, strict=True):
        np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * expected[0], err_msg=name)


def save(name, arrays):
    FOLDER.mkdir(exist_ok=True)
    np.savez_compressed(FOLDER / f"{name}.npz", **arrays)
    print(f"Recorded {len(arrays)} results in {FOLDER / name}.npz.")


@functools.cache
def load(name):
    with np.load(FOLDER / f"{name}.npz") as file:
        return dict(file)


def set_weights(mx, block):
    """Initialize a block of MXNet or gluonlike, whose shapes are known, from its checkpoint keys."""
    for key, parameter in block._collect_params_with_prefix().items():
        parameter.set_data(mx.nd.array(weight(key, parameter.shape), dtype=parameter.dtype))


def differentiate(mx, block, compute, inputs, gradients=True):
    """The named results of `compute()`, then the gradients of a seeded weighted sum of them."""
    if not gradients:
        return {name: result.asnumpy() for name, result in compute().items()}
    for array in inputs.values():
        array.attach_grad()
    with mx.autograd.record(train_mode=False):
        results = compute()
        loss = sum(
            (result * mx.nd.array(seeded(name, result.shape), dtype=result.dtype)).sum()
            for name, result in results.items()
        )
    loss.backward()
    results |= {f"d_{name}": array.grad for name, array in inputs.items()}
    results |= {f"d_{key}": each.grad() for key, each in block._collect_params_with_prefix().items()}
    return {name: result.asnumpy() for name, result in results.items()}


@functools.cache
def _directions(shape):
    return seeded(str(shape), (PROJECTIONS, int(np.prod(shape)))).astype(np.float64)
