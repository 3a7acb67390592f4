"""The functions of `nd.random` and `sym.random`."""

from typing import Any

from gluonlike.core.context import Context
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.trace import Symbolic
from gluonlike.frontend.functions import Function, operator_function, prefixed_functions


def random_functions(kind: type) -> dict[str, Function]:
    """The samplers, for results of class `kind`."""
    sampler = Sampler(kind)
    methods = {name: getattr(sampler, name) for name in vars(Sampler) if not name.startswith("_")}
    return prefixed_functions(kind, "_random_") | methods


class Sampler:
    """A sampler's result has `shape`, or that of `out`, or else one element."""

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
        if isinstance(out, Operand):
            shape, dtype = out.shape if shape is None else shape, out.dtype if dtype is None else dtype
        function = operator_function(f"_random_{distribution}", self._kind)
        shape = (1,) if shape is None else shape
        return function(**parameters, shape=shape, dtype=dtype, ctx=ctx, out=out, **options)
