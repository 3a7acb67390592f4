"""Seeding, saving and restoring the generator, and the samplers of `nd.random`."""

from gluonlike.array.ndarray import NDArray
from gluonlike.array.sampling import random_functions
from gluonlike.core import rng
from gluonlike.core.context import Context
from gluonlike.core.rng import get_state as get_state
from gluonlike.core.rng import set_state as set_state
from gluonlike.errors import ArgumentError

globals().update(random_functions(NDArray))


def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Fix all that is random from here on: samplers, dropout, initializers and shuffling.

    Every device draws from the same source, so naming one as `ctx` seeds the others too. The global
    generators of NumPy and Python are left alone.
    """
    if ctx != "all" and not isinstance(ctx, Context):
        raise ArgumentError(f"seed expects ctx to be a context or 'all', but got {ctx!r}.")
    rng.seed(seed_state)
