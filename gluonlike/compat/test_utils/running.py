"""Where and how a test runs."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gluonlike.compat.util import setenv
from gluonlike.core.context import Context, current_context, num_gpus
from gluonlike.errors import ArgumentError


def default_context() -> Context:
    """The device that tests run on: the current context, which `set_default_context` changes."""
    return current_context()


def default_dtype() -> type[np.float32]:
    """The element type of test data: float32."""
    return np.float32


def list_gpus() -> range:
    """The indices of the GPUs that can be used."""
    return range(num_gpus())


@contextlib.contextmanager
def environment(*args: Any) -> Iterator[None]:
    """Set environment variables in a `with` block, from a name and a value or from a dict. None unsets."""
    if len(args) == 2:
        values = {args[0]: args[1]}
    elif len(args) == 1 and isinstance(args[0], dict):
        values = args[0]
    else:
        raise ArgumentError(f"environment expects a name and a value, or one dict, but got {args!r}.")
    before = {name: os.environ.get(name) for name in values}
    try:
        for name, value in values.items():
            setenv(name, value)
        yield
    finally:
        for name, value in before.items():
            setenv(name, value)


@contextlib.contextmanager
def discard_stderr() -> Iterator[None]:
    """Drop all that the process writes to standard error in a `with` block."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stderr(nowhere):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def assert_exception(f: Callable[..., Any], exception_type: Any, *args: Any, **kwargs: Any) -> None:
    """Fail unless `f(*args, **kwargs)` raises `exception_type`."""
    try:
        f(*args, **kwargs)
    except exception_type:
        return
    raise AssertionError(f"{f!r} did not raise {exception_type!r}.")


def retry(n: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that gives a test `n` attempts at passing its assertions."""
    if n < 1:
        raise ArgumentError(f"retry expects at least one attempt, but got {n}.")

    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def attempt(*args: Any, **kwargs: Any) -> Any:
            for _ in range(n - 1):
                with contextlib.suppress(AssertionError):
                    return test(*args, **kwargs)
            return test(*args, **kwargs)

        return attempt

    return decorate
