"""Containers of blocks, and wrappers of functions."""

from collections.abc import Callable, Iterator
from typing import Any, Self, overload

from gluonlike import nd
from gluonlike.core.numpy_mode import users_code
from gluonlike.errors import ArgumentError
from gluonlike.nn.block import Block
from gluonlike.nn.hybrid_block import HybridBlock


class _Stack(Block):
    """A container whose children are indexed like the items of a list."""

    _in_summary = False

    def add(self, *blocks: Block) -> None:
        """Append blocks."""
        for block in blocks:
            self.register_child(block)

    def _chain(self, x: Any, *args: Any) -> Any:
        for block in self._children.values():
            x, args = block(x, *args), ()
        return x

    def _empty_copy(self) -> Self:
        return type(self)(prefix=self._prefix)

    @overload
    def __getitem__(self, key: int) -> Any: ...
    @overload
    def __getitem__(self, key: slice) -> Self: ...
    def __getitem__(self, key: int | slice) -> Any:
        if not isinstance(key, slice):
            return list(self)[key]
        part = self._empty_copy()
        part.add(*list(self)[key])
        return part

    def __iter__(self) -> Iterator[Block]:
        return iter(self._children.values())

    def __len__(self) -> int:
        return len(self._children)


class Sequential(_Stack):
    """Calls its blocks in order: `third(second(first(x)))`. Each must take the shape that the last gave."""

    def forward(self, x: Any, *args: Any) -> Any:
        return self._chain(x, *args)


class HybridSequential(_Stack, HybridBlock):
    """`third(second(first(x)))`, in the shape that the last block gives: a `Sequential` that compiles."""

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        return self._chain(x, *args)


class Concurrent(Sequential):
    """`concat(block(x) for each block)` along `axis`, on which alone the results' shapes may differ."""

    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def forward(self, x: Any, *args: Any) -> Any:
        return nd.concat(*(block(x, *args) for block in self), dim=self.axis)

    def _empty_copy(self) -> Self:
        return type(self)(self.axis, prefix=self._prefix)


class HybridConcurrent(HybridSequential):
    """`concat(block(x) for each block)` along `axis`: a `Concurrent` that can be compiled as a whole."""

    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        return F.concat(*(block(x, *args) for block in self), dim=self.axis)

    def _empty_copy(self) -> Self:
        return type(self)(self.axis, prefix=self._prefix)


class Identity(HybridBlock):
    """Returns `x` itself: the skip connection among the blocks of a `HybridConcurrent`."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class Lambda(Block):
    """Wraps `function(*inputs)`, or the function of `nd` with that name, and has its shapes."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._function = _checked(function)

    def forward(self, *args: Any) -> Any:
        return (
            getattr(nd, self._function) if isinstance(self._function, str) else users_code(self._function)
        )(*args)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self._function, '__name__', self._function)})"


class HybridLambda(HybridBlock):
    """Wraps `function(F, *inputs)`, or the function of `F` with that name, and has its shapes."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._function = _checked(function)

    def hybrid_forward(self, F: Any, *args: Any) -> Any:
        if isinstance(self._function, str):
            return getattr(F, self._function)(*args)
        return users_code(self._function)(F, *args)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self._function, '__name__', self._function)})"


def _checked(function: str | Callable[..., Any]) -> str | Callable[..., Any]:
    if not callable(getattr(nd, function, None) if isinstance(function, str) else function):
        raise ArgumentError(f"Expected a function or the name of an operator, but got {function!r}.")
    return function
