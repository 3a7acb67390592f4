"""Random initializers. They sample on the host, so a seed gives the same values on any device."""

import math

import numpy as np

from gluonlike.core import rng
from gluonlike.core.types import Array
from gluonlike.errors import ShapeError
from gluonlike.nd import NDArray
from gluonlike.nn.initializer.base import Initializer, register
from gluonlike.support.checks import check_choice


@register
class Uniform(Initializer):
    """Uniform between `-scale` and `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = _draw("uniform", self.scale, arr)


@register
class Normal(Initializer):
    """Normal with mean 0 and standard deviation `sigma`."""

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = _draw("normal", self.sigma, arr)


@register
class Xavier(Initializer):
    """Glorot: uniform within `±s`, or gaussian with deviation `s`, for `s = sqrt(magnitude / fan)`.

    For a weight of shape (out, in, *kernel), `factor_type` chooses the fan: `in`, `out` or their average,
    times the kernel's size.
    """

    def __init__(self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3) -> None:
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        check_choice("rnd_type", rnd_type, ("uniform", "gaussian"))
        check_choice("factor_type", factor_type, ("avg", "in", "out"))
        self.rnd_type = rnd_type
        self.factor_type = factor_type
        self.magnitude = float(magnitude)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if arr.ndim < 2:
            raise ShapeError(
                f"{type(self).__name__} expects at least 2 axes, but {name!r} has shape {arr.shape}. "
                "Give that parameter an initializer of its own."
            )
        outputs, inputs, *kernel = arr.shape
        channels = {"avg": (inputs + outputs) / 2, "in": inputs, "out": outputs}[self.factor_type]
        arr[:] = _draw(self.rnd_type, math.sqrt(self.magnitude / (channels * math.prod(kernel))), arr)


@register
class MSRAPrelu(Xavier):
    """He initialization: normal with variance `2 / ((1 + slope**2) * fan)`, for rectifiers of that slope."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope**2))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Orthogonal(Initializer):
    """`scale` times a matrix of shape (first axis, other axes) with orthonormal rows or columns."""

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale = scale
        check_choice("rand_type", rand_type, ("uniform", "normal"))
        self.rand_type = rand_type

    def _init_weight(self, name: str, arr: NDArray) -> None:
        matrix = _draw(self.rand_type, 1, arr).reshape(arr.shape[0], -1)
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
        arr[:] = (self.scale * left @ right).reshape(arr.shape)


def _draw(distribution: str, scale: float, like: NDArray) -> Array:
    generator = np.random.default_rng(rng.next_key())
    dtype = np.float64 if like.dtype == np.float64 else np.float32
    if distribution == "uniform":
        values = generator.random(like.shape, dtype)
        values -= 0.5
        values *= 2 * scale
    else:
        values = generator.standard_normal(like.shape, dtype)
        values *= scale
    return values
