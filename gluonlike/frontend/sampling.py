"""The functions of `nd.random` and `sym.random`."""

from typing import Any

from gluonlike.core.context import Context
from gluonlike.core.errors import ArgumentError
from gluonlike.core.op import REGISTRY
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.trace import Symbolic
from gluonlike.frontend.functions import Function, operator_function, prefixed_functions

_SAMPLERS = {
    "uniform": "_random_uniform",
    "normal": "_random_normal",
    "randn": "_random_normal",
    "randint": "_random_randint",
    "poisson": "_random_poisson",
    "exponential": "_random_exponential",
    "gamma": "_random_gamma",
    "multinomial": "_sample_multinomial",
    "shuffle": "_shuffle",
}
"""The operator that each method of `Sampler` needs."""


def random_functions(kind: type) -> dict[str, Function]:
    """Every sampler whose operator gluonlike has, for results of class `kind`."""
    sampler = Sampler(kind)
    methods = {name: getattr(sampler, name) for name, needed in _SAMPLERS.items() if needed in REGISTRY}
    return prefixed_functions(kind, "_random_") | methods


class Sampler:
    """Parameters are all numbers or all arrays. With arrays, `shape` samples are drawn per element."""

    def __init__(self, kind: type) -> None:
        self._kind = kind

    def uniform(
        self,
        low: Any = 0,
        high: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Context | None = None,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """Samples spread evenly over `[low, high)`."""
        return self._draw("uniform", {"low": low, "high": high}, shape, dtype, ctx, out, options)

    def normal(
        self,
        loc: Any = 0,
        scale: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Context | None = None,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """Gaussian samples with mean `loc` and standard deviation `scale`."""
        return self._draw("normal", {"loc": loc, "scale": scale}, shape, dtype, ctx, out, options)

    def randn(self, *shape: int, **options: Any) -> Any:
        """`normal`, with the shape given as several integers."""
        return self.normal(shape=shape or None, **options)

    def randint(
        self,
        low: int,
        high: int,
        shape: Any = None,
        dtype: Any = None,
        ctx: Context | None = None,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """Integers from `low` to `high - 1`, as int32 by default."""
        return self._draw("randint", {"low": low, "high": high}, shape, dtype, ctx, out, options)

    def poisson(
        self,
        lam: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Context | None = None,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """Poisson counts with mean `lam`."""
        return self._draw("poisson", {"lam": lam}, shape, dtype, ctx, out, options)

    def exponential(
        self,
        scale: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Context | None = None,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """Exponential samples with mean `scale`."""
        return self._draw("exponential", {"lam": 1 / scale}, shape, dtype, ctx, out, options)

    def gamma(
        self,
        alpha: Any = 1,
        beta: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Context | None = None,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """Gamma samples with shape parameter `alpha` and scale `beta`."""
        return self._draw("gamma", {"alpha": alpha, "beta": beta}, shape, dtype, ctx, out, options)

    def multinomial(
        self,
        data: Any,
        shape: Any = None,
        get_prob: bool | None = None,
        out: Any = None,
        dtype: Any = "int32",
        **options: Any,
    ) -> Any:
        """Indices drawn by the probabilities along the last axis of `data`.

        `get_prob` adds their log-probabilities as a second result. As in MXNet, it is on by default
        only for free symbols.
        """
        if get_prob is None:
            get_prob = isinstance(data, Symbolic) and state.trace is None
        function = operator_function("_sample_multinomial")
        return function(data, shape=shape, get_prob=get_prob, dtype=dtype, out=out, **options)

    def shuffle(self, data: Any, **options: Any) -> Any:
        """A copy with the first axis in random order."""
        return operator_function("_shuffle")(data, **options)

    def _draw(
        self,
        distribution: str,
        parameters: dict[str, Any],
        shape: Any,
        dtype: Any,
        ctx: Context | None,
        out: Any,
        options: dict[str, Any],
    ) -> Any:
        are_arrays = [isinstance(value, Operand) for value in parameters.values()]
        if any(are_arrays):
            if not all(are_arrays) or f"_sample_{distribution}" not in REGISTRY:
                raise ArgumentError(f"{distribution} cannot take these arrays. Give numbers as parameters.")
            function = operator_function(f"_sample_{distribution}")
            return function(*parameters.values(), shape=shape, dtype=dtype, ctx=ctx, out=out, **options)
        if isinstance(out, Operand):
            shape, dtype = out.shape if shape is None else shape, out.dtype if dtype is None else dtype
        function = operator_function(f"_random_{distribution}", self._kind)
        shape = (1,) if shape is None else shape
        return function(**parameters, shape=shape, dtype=dtype, ctx=ctx, out=out, **options)
