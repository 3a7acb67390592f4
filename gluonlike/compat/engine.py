"""The names of `mxnet.engine`. gluonlike has no queue of operators, so the size of a bulk changes nothing."""

import contextlib
from collections.abc import Iterator

__all__ = ["bulk", "set_bulk_size"]

_bulk_size = 0


def set_bulk_size(size: int) -> int:
    """Note the hint, and return the one before."""
    global _bulk_size
    previous, _bulk_size = _bulk_size, size
    return previous


@contextlib.contextmanager
def bulk(size: int) -> Iterator[None]:
    """`set_bulk_size` for the length of a `with` block."""
    previous = set_bulk_size(size)
    try:
        yield
    finally:
        set_bulk_size(previous)
