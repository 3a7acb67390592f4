"""The seeded source of all randomness.

Each random operator draws one 64-bit key and is a pure function of it, so eager and compiled runs
agree, and the whole state is a seed and a few counters.
"""

import operator
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from gluonlike.core.state import override, state
from gluonlike.errors import ArgumentError
from gluonlike.support.locks import ForkSafeLock

_MASK = 2**64 - 1
_OPERATORS, _INITIALIZERS, _DATA = range(3)

_lock = ForkSafeLock()
_seed = int.from_bytes(os.urandom(8))
_draws = [0, 0, 0]


def seed(value: int) -> None:
    """Restart every stream from `value`."""
    try:
        set_state({"seed": operator.index(value), "draws": [0, 0, 0]})
    except TypeError:
        raise ArgumentError(f"A random seed must be an integer, but got {value!r}.") from None


def get_state() -> dict[str, Any]:
    """Plain data from which `set_state` continues exactly."""
    with _lock:
        return {"seed": _seed, "draws": list(_draws)}


def set_state(saved: dict[str, Any]) -> None:
    global _seed
    with _lock:
        _seed, _draws[:] = saved["seed"] & _MASK, saved["draws"]


def next_key() -> int:
    """A fresh key, which fits a signed 64-bit integer."""
    stream = state.random_stream
    return _draw(stream) if isinstance(stream, int) else next(stream)


def advance(position: int) -> tuple[int, int]:
    """One draw from a stream that starts at a key: its next position, and a fresh key."""
    position = (position + 0x9E3779B97F4A7C15) & _MASK >> 1
    return position, _mix(position) >> 1


def own_stream(key: int | None = None) -> override:
    """A scope in which all draws of this thread follow from one key: by default a fresh one."""

    def keys(position: int) -> Iterator[int]:
        while True:
            position, key = advance(position)
            yield key

    return override(random_stream=keys(next_key() if key is None else key))


def numpy_generator() -> "np.random.Generator":
    """A fresh generator for host-side work such as shuffling."""
    stream = state.random_stream
    return np.random.default_rng(_draw(_DATA) if isinstance(stream, int) else next(stream))


def initializing() -> override:
    """Draw from the initializers' own stream, so that weights do not depend on when they are made."""
    return override(random_stream=_INITIALIZERS)


def _draw(stream: int) -> int:
    with _lock:
        _draws[stream] += 1
        position = _draws[stream] * len(_draws) + stream
    return _mix(_mix(_seed) + position * 0x9E3779B97F4A7C15) >> 1


def _mix(bits: int) -> int:
    """The finalizer of SplitMix64."""
    bits &= _MASK
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
    return bits ^ bits >> 31
