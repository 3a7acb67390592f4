"""The functions of `nd.random` and `sym.random`."""

from typing import Any

from gluonlike.array.functions import Function, operator_function, prefixed_functions
from gluonlike.core.context import Context
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.trace import Symbolic
from gluonlike.errors import ArgumentError


def random_functions(kind: type) -> dict[str, Function]:
    """The samplers, for results of class `kind`."""
    sampler = Sampler(kind)
    methods = {name: getattr(sampler, name) for name in vars(Sampler) if not name.startswith("_")}
    operators = prefixed_functions(kind, "_random_")
    return {name: function for name, function in operators.items() if name.endswith("_like")} | methods


class Sampler:
    """A sampler's result has `shape`, or that of `out`, or else one element.

    If the parameters are arrays, the result has their shape followed by `shape`.
    """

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
        if not isinstance(scale, Operand) and not scale > 0:
            raise ArgumentError(f"exponential expects a scale above 0, but got {scale}.")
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
        """Gamma samples with shape `alpha` and scale `beta`."""
        return self._draw("gamma", {"alpha": alpha, "beta": beta}, shape, dtype, ctx, out, options)

    def poisson(
        self,
        lam: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Context | None = None,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """Poisson counts with mean `lam`, as floats."""
        return self._draw("poisson", {"lam": lam}, shape, dtype, ctx, out, options)

    def negative_binomial(
        self,
        k: Any = 1,
        p: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Context | None = None,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """Counts of failures before `k` successes of probability `p`, as floats."""
        return self._draw("negative_binomial", {"k": k, "p": p}, shape, dtype, ctx, out, options)

    def generalized_negative_binomial(
        self,
        mu: Any = 1,
        alpha: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Context | None = None,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """Counts with mean `mu` and variance `mu + alpha * mu ** 2`, as floats."""
        return self._draw(
            "generalized_negative_binomial", {"mu": mu, "alpha": alpha}, shape, dtype, ctx, out, options
        )

    def shuffle(self, data: Any, **options: Any) -> Any:
        """A copy of `data` with its first axis in a random order. Pass `out=data` to shuffle in place."""
        return operator_function("_shuffle")(data, **options)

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
        arrays = [value for value in parameters.values() if isinstance(value, Operand)]
        if arrays and distribution != "randint":
            if len(arrays) < len(parameters):
                raise ArgumentError(
                    f"{distribution} expects {' and '.join(parameters)} to be both arrays or both numbers."
                )
            function = operator_function(f"_sample_{distribution}")
            dtype = out.dtype if dtype is None and isinstance(out, Operand) else dtype
            return function(*arrays, shape=shape, dtype=dtype, ctx=ctx, out=out, **options)
        if isinstance(out, Operand):
            shape, dtype = out.shape if shape is None else shape, out.dtype if dtype is None else dtype
        function = operator_function(f"_random_{distribution}", self._kind)
        shape = (1,) if shape is None else shape
        return function(**parameters, shape=shape, dtype=dtype, ctx=ctx, out=out, **options)
