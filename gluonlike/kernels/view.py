"""Strided views: the operands of kernels, which can be sliced and broadcast without a copy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gluonlike.core.types import ArrayType, Shape
from gluonlike.kernels.buffers import Address


class Iteration:
    """As an index: the iteration that a loop of launches has reached."""


class View(NamedTuple):
    address: Address
    shape: Shape
    strides: Shape
    """In elements."""

    @classmethod
    def of(cls, address: Address, type: ArrayType) -> "View":
        """A contiguous array of this type."""
        return cls.contiguous(address._replace(dtype=type.dtype), *type.shape)

    @classmethod
    def contiguous(cls, address: Address, *shape: int) -> "View":
        return cls(address, shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @property
    def type(self) -> ArrayType:
        return ArrayType(self.shape, self.address.dtype)

    def reshape(self, *shape: int) -> "View":
        """Another shape for a contiguous view."""
        return self.contiguous(self.address, *shape)

    def at(self, index: int | Iteration) -> "View":
        """One item of the first axis."""
        if isinstance(index, Iteration):
            moving = self.address._replace(stride=self.strides[0] * self.address.dtype.itemsize)
            return View(moving, self.shape[1:], self.strides[1:])
        return View(self.address + index * self.strides[0], self.shape[1:], self.strides[1:])

    def narrow(self, axis: int, start: int, length: int, step: int = 1) -> "View":
        shape = (*self.shape[:axis], length, *self.shape[axis + 1 :])
        strides = (*self.strides[:axis], self.strides[axis] * step, *self.strides[axis + 1 :])
        return View(self.address + start * self.strides[axis], shape, strides)

    def split(self, parts: int) -> list["View"]:
        """Equal pieces of the last axis."""
        length = self.shape[-1] // parts
        return [self.narrow(len(self.shape) - 1, part * length, length) for part in range(parts)]

    def permute(self, axes: Sequence[int]) -> "View":
        return View(self.address, tuple(self.shape[a] for a in axes), tuple(self.strides[a] for a in axes))

    def strides_in(self, domain: Shape) -> Shape:
        """The strides after broadcasting to `domain`."""
        lead = len(domain) - len(self.shape)
        axes = zip(self.shape, self.strides, domain[lead:], strict=True)
        # A symbolic size that is the domain's own is not broadcast, even where it is 1.
        own = (
            stride if (size is whole and type(size) is not int) or size != 1 else 0
            for size, stride, whole in axes
        )
        return (*[0] * lead, *own)


def merge_axes(domain: Shape, operands: Sequence[View], keep_last: bool) -> tuple[Shape, list[Shape]]:
    """Coalesce axes into as few as possible, but at least two. Returns the domain and each one's strides."""
    axes: list[tuple[int, Shape]] = []
    columns = list(zip(*(operand.strides_in(domain) for operand in operands), strict=True))
    for axis, (size, strides) in enumerate(zip(domain, columns, strict=True)):
        is_kept = keep_last and axis == len(domain) - 1
        if type(size) is int and size == 1 and not is_kept:
            continue
        if axes and not is_kept and axes[-1][1] == tuple(stride * size for stride in strides):
            size *= axes.pop()[0]
        axes.append((size, strides))
    unit = (1, (0,) * len(operands))
    if not axes or any(stride > 1 for stride in axes[-1][1]):
        axes.append(unit)  # Kernels read a row either contiguously or as one repeated value.
    axes = [unit] * (2 - len(axes)) + axes
    return tuple(size for size, _ in axes), list(zip(*(strides for _, strides in axes), strict=True))
