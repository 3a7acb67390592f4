"""Images whose channels are interleaved: loading and flipping them, and making network inputs of them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.types import FLOAT32, UINT8, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.values import Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.loops import tasks_for
from gluonlike.kernels.expression import record
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.image.geometry import SeededFlip
from gluonlike.ops.image.tensors import Normalize, ToTensor
from gluonlike.ops.tensor.shape import Reverse

EAGER_FROM = 1 << 10
"""NumPy is slow along an axis as short as the channels, so kernels pay even for CIFAR's images."""
_MOST_CHANNELS = 4


class Pixels(NamedTuple):
    """As many pixels as a vector has lanes, from `first` on, or only `length` of them."""

    k: Builder
    channels: int
    first: Int
    length: Int | None

    @classmethod
    def spans(cls, k: Builder, channels: int, start: Int | int, stop: Int) -> Iterator["Pixels"]:
        for first, mask in k.spans(start, stop):
            yield cls(k, channels, first, None if mask is None else stop - first)

    @property
    def mask(self) -> Bool | None:
        return None if self.length is None else self.k.first_lanes(self.length)

    def load(self, image: Pointer) -> list[Vector]:
        """The vectors as they lie in memory, with their channels interleaved."""
        return [self.k.load(*place) for place in self._places(image)]

    def store(self, image: Pointer, vectors: Sequence[Vector]) -> None:
        for (address, mask), vector in zip(self._places(image), vectors, strict=True):
            self.k.store(address, vector, mask)

    def _places(self, image: Pointer) -> Iterator[tuple[Pointer, Bool | None]]:
        for offset in range(0, self.channels * self.k.lanes, self.k.lanes):
            mask = None if self.length is None else self.k.first_lanes(self.length * self.channels - offset)
            yield image + (self.first * self.channels + offset), mask


def deinterleaved(vectors: Sequence[Vector]) -> list[Vector]:
    """Planes: a vector for each channel."""
    channels = len(vectors)
    return [
        Vector.gathered(vectors, range(at, channels * vectors[0].lanes, channels)) for at in range(channels)
    ]


def interleaved(planes: Sequence[Vector]) -> list[Vector]:
    lanes = planes[0].lanes
    picks = [channel * lanes + lane for lane in range(lanes) for channel in range(len(planes))]
    return [Vector.gathered(planes, picks[first : first + lanes]) for first in range(0, len(picks), lanes)]


def has_pixels(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    image = types[0]
    return image.dtype in (UINT8, FLOAT32) and image.ndim >= 3 and image.shape[-1] <= _MOST_CHANNELS


def pixel_options(image: View) -> dict[str, str | int]:
    """The options of a kernel for this image. They pin its number of channels."""
    return {"element": image.address.dtype.type.__name__, "channels": int(image.shape[-1])}


@kernel
def to_planes(
    k: Builder, images: Pointer, out: Pointer, pixels: Int, parts: Int, *, element: str, channels: int
) -> None:
    start = k.task // parts * pixels * channels
    for span in Pixels.spans(k, channels, *share(pixels, k.task % parts, parts, k.lanes)):
        for channel, plane in enumerate(deinterleaved(span.load(images.of(element) + start))):
            k.store(out + (start + channel * pixels + span.first), plane / 255, span.mask)


@implements(ToTensor, on="cpu", when=has_pixels, eager_from=EAGER_FROM)
def bind_to_tensor(program: ProgramBuilder, op: Op, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    (images,), (out,) = inputs, outputs
    count, pixels, work = math.prod(images.shape[:-3]), math.prod(images.shape[-3:-1]), out.type.size / 2
    variant, parts = to_planes.variant(**pixel_options(images)), tasks_for(work / count, 1)
    program.launch(variant, images.address, out.address, pixels, parts, tasks=count * parts, work=work)


_NORMALIZED = record(lambda m, x, mean, std: (x - mean) / std, inputs=3)


@implements(Normalize, on="cpu", eager_from=EAGER_FROM)
def bind_normalize(
    program: ProgramBuilder, op: Normalize, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    statistics = (
        View.contiguous(program.constant(np.array(values, FLOAT32)), len(values), 1, 1)
        for values in (op.mean, op.std)
    )
    program.backend.loop(program, _NORMALIZED, inputs[0].shape, [*inputs, *statistics], outputs)


@kernel
def flip_image(
    k: Builder,
    image: Pointer,
    seed: Pointer,
    out: Pointer,
    height: Int,
    width: Int,
    axis: Int,
    tasks: Int,
    *,
    element: str,
    channels: int,
    is_certain: bool,
) -> None:
    if not is_certain:
        axis = (seed.load_int() & 1 == 1).select(axis, -1)
    lanes, length = k.lanes, width * channels
    backwards = [pixel * channels + channel for pixel in range(lanes)[::-1] for channel in range(channels)]
    for row in k.range(*share(height, k.task, tasks)):
        source = image.of(element) + (axis == 0).select(height - 1 - row, row) * length
        target = out.of(element) + row * length
        with k.when(axis != 1):
            for position, mask in k.spans(0, length):
                k.store(target + position, k.load(source + position, mask), mask)
        with k.when(axis == 1):
            whole = (width - width % lanes) * channels
            for position in k.range(0, whole, lanes * channels):
                end = source + (length - position)
                vectors = [k.load(end + part * lanes) for part in range(-channels, 0)]
                for offset in range(0, lanes * channels, lanes):
                    k.store(
                        target + (position + offset), Vector.gathered(vectors, backwards[offset:][:lanes])
                    )
            for position in k.range(whole, length, channels):
                for channel in range(channels):
                    value = k.broadcast(source + (length - position - channels + channel))
                    (target + (position + channel)).store_float(value)


def _launch_flip(program: ProgramBuilder, inputs: Sequence[View], out: View, axis: int) -> None:
    """Without a second input, which is the random key, the flip is certain."""
    image, work = inputs[0], out.type.size / 4
    variant, tasks = (
        flip_image.variant(**pixel_options(image), is_certain=len(inputs) == 1),
        tasks_for(work, 1),
    )
    addresses = image.address, inputs[-1].address, out.address
    sizes = math.prod(image.shape[:-2]), image.shape[-2]
    program.launch(variant, *addresses, *sizes, axis, tasks, tasks=tasks, work=work)


@implements(SeededFlip, on="cpu", when=has_pixels, eager_from=EAGER_FROM)
def bind_seeded_flip(
    program: ProgramBuilder, op: SeededFlip, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    _launch_flip(program, inputs, outputs[0], op.axis)


def _reverses_pixels(op: Reverse, types: Sequence[ArrayType], backend: Backend) -> bool:
    return op.axis in ((-2,), (types[0].ndim - 2,)) and has_pixels(op, types, backend)


@implements(Reverse, on="cpu", when=_reverses_pixels, eager_from=EAGER_FROM)
def bind_reverse_pixels(
    program: ProgramBuilder, op: Op, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    _launch_flip(program, inputs, outputs[0], 1)
