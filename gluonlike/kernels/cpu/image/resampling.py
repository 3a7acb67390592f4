"""Separable resampling of channels-last images, a row of the result at a time.

Python fills tables of taps when the program runs, so one kernel serves every size and method.
"""

import copy
import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.sizes import example_of
from gluonlike.core.types import FLOAT32, INT32, UINT8, Array, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.image.pixels import EAGER_FROM
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.values import Bits, Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.llvm.vector_math import clamp, nearest
from gluonlike.kernels.cpu.loops import tasks_for
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.program import Argument, HostCall, ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.image.interpolation import (
    WEIGHT_BITS,
    Method,
    Resample,
    ResampleTransposed,
    Taps,
    axis_taps,
    is_average,
    radius_of,
)

Arithmetic: TypeAlias = Literal["float", "fixed"]

_FEW_CHANNELS = 4
_SLACK = 32
"""Floats after each line of scratch memory, so that whole vectors can be read and written at its end."""


class Axis(NamedTuple):
    """How to resample one axis, as a kernel reads it. `table` holds (source, weight) by result and tap."""

    given: Int
    wanted: Int
    taps: Int | int
    table: Pointer

    @classmethod
    def read(cls, arguments: Arguments, unrolled: int) -> "Axis":
        given, wanted, taps = (arguments.integer() for _ in range(3))
        return cls(given, wanted, unrolled or taps, arguments.pointer())

    def tap(self, k: Builder, result: Int, tap: Int | int) -> tuple[Int, Vector]:
        entry = self.table + (result * self.taps + tap) * 2
        return entry.load_index(k.integer(0), INT32), k.broadcast(entry + 1)

    def total(self, k: Builder, result: Int, term: Callable[[Int, Vector], Any]) -> Any:
        """The sum of `term(source, weight)` over the taps, in order."""
        total = k.variable(term(*self.tap(k, result, 0)))
        for tap in range(1, self.taps) if isinstance(self.taps, int) else k.range(1, self.taps):
            total.value += term(*self.tap(k, result, tap))
        return total.value


def _weighed(values: Vector, weight: Vector, element: str = "float32") -> Vector:
    """Zero times infinity would be NaN."""
    return values * weight if element == "uint8" else (weight == 0).select(0, values * weight)


def _channel_spans(k: Builder, channels: Int, lanes: int) -> Iterator[tuple[Builder, Int | int]]:
    """Vectors that cover a pixel. They may reach into the next one, which is written afterwards."""
    if not lanes:
        yield from ((k, first) for first in k.range(0, channels, k.lanes))
        return
    narrow = copy.copy(k)
    narrow.lanes = lanes
    yield narrow, 0


def _resample_line(
    k: Builder,
    line: Pointer,
    out: Pointer,
    columns: Axis,
    channels: Int,
    lanes: int,
    product: Callable[..., Any],
) -> None:
    for x in k.range(0, columns.wanted):
        for v, first in _channel_spans(k, channels, lanes):

            def term(source: Int, weight: Vector, v: Builder = v, pixels: Pointer = line + first) -> Any:
                return product(v.load(pixels + source * channels), weight)

            total = columns.total(v, x, term)
            v.store(out + (x * channels + first), total.reinterpret() if isinstance(total, Bits) else total)


@kernel
def resample(
    k: Builder,
    images: Pointer,
    out: Pointer,
    scratch: Pointer,
    line_size: Int,
    count: Int,
    channels: Int,
    image_stride: Int,
    row_stride: Int,
    tasks: Int,
    rest: Arguments,
    *,
    element: str,
    arithmetic: Arithmetic,
    unrolled: int,
    lanes: int,
) -> None:
    """Its roundings are those of `Resample.forward`, step for step."""
    rows, columns = (Axis.read(rest, unrolled) for _ in range(2))
    line, *results = (scratch + (3 * k.thread + index) * line_size for index in range(3))
    given, wanted = columns.given * channels, columns.wanted * channels
    across = functools.partial(_resample_line, k, line, columns=columns, channels=channels, lanes=lanes)
    held = [k.variable(k.integer(-1)) for _ in results]
    for number in k.range(*share(count * rows.wanted, k.task, tasks)):
        index, y = number // rows.wanted, number % rows.wanted
        image, target = images.of(element) + index * image_stride, out.of(element) + number * wanted
        if arithmetic == "fixed" and unrolled == 2:
            # Columns come first. Even and odd rows are kept apart, as the next result may need them again.
            taps = [rows.tap(k, y, tap) for tap in range(2)]
            for tap in k.range(0, 2):
                source = (tap == 0).select(taps[0][0], taps[1][0])
                is_odd, key = source & 1 == 1, index * rows.given + source
                with k.when(is_odd.select(held[1].value, held[0].value) != key):
                    for position, mask in k.spans(0, given):
                        k.store(line + position, k.load(image + (source * row_stride + position), mask))
                    across(results[0] + (source & 1) * line_size, product=operator.mul)
                    held[0].value, held[1].value = (
                        is_odd.select(held[0].value, key),
                        is_odd.select(key, held[1].value),
                    )
            for position, mask in k.spans(0, wanted):
                upper, lower = (
                    (k.load(results[0] + ((source & 1) * line_size + position)).to_bits() >> 4)
                    * weight.to_bits()
                    >> 16
                    for source, weight in taps
                )
                k.store(target + position, (upper + lower + 2 >> 2).to_float(), mask)
            continue

        for position, mask in k.spans(0, given):

            def term(
                source: Int, weight: Vector, top: Pointer = image + position, mask: Bool | None = mask
            ) -> Vector:
                return _weighed(k.load(top + source * row_stride, mask), weight, element)

            k.store(line + position, rows.total(k, y, term))
        if arithmetic == "fixed":  # Only the second product is too large for a float to hold exactly.
            across(results[0], product=lambda values, weight: values.to_bits() * weight.to_bits())
        else:
            across(results[0], product=functools.partial(_weighed, element=element))
        for position, mask in k.spans(0, wanted):
            values = k.load(results[0] + position)
            if arithmetic == "fixed":
                total = values.reinterpret() + (1 << 2 * WEIGHT_BITS - 1)
                values = ((total < 0).select(0, total) >> 2 * WEIGHT_BITS).to_float()
            k.store(target + position, nearest(clamp(values, 0, 255)) if element == "uint8" else values, mask)


def _clear(k: Builder, buffer: Pointer, length: Int) -> None:
    for position, mask in k.spans(0, length):
        k.store(buffer + position, k.vector(0), mask)


def _add_line(k: Builder, line: Pointer, weight: Vector, total: Pointer, length: Int) -> None:
    with k.when((weight != 0).any()):
        for position, mask in k.spans(0, length):
            values = k.load(line + position, mask)
            k.store(total + position, values.multiply_add(weight, k.load(total + position, mask)), mask)


@kernel
def resample_transposed(
    k: Builder,
    grads: Pointer,
    out: Pointer,
    scratch: Pointer,
    line_size: Int,
    count: Int,
    channels: Int,
    tasks: Int,
    rest: Arguments,
    *,
    unrolled: int,
    lanes: int,
    adds_rows: bool,
) -> None:
    """Each task owns some of the result, so that its sums need no locks and have one order.

    The pass along a row is the slow one. If the result has many more rows than the gradient, it comes first.
    """
    rows, columns = (Axis.read(rest, unrolled) for _ in range(2))
    line, result = (scratch + (3 * k.thread + index) * line_size for index in range(2))
    given, wanted = columns.given * channels, columns.wanted * channels

    def across() -> None:
        """From `line` to `result`."""
        _clear(k, result, given)
        for x in k.range(0, columns.wanted):
            for v, first in _channel_spans(k, channels, lanes):
                values = v.first_lanes(channels - first).select(v.load(line + (x * channels + first)), 0)
                for each in range(unrolled) if unrolled else k.range(0, columns.taps):
                    source, weight = columns.tap(v, x, each)
                    total = result + (source * channels + first)
                    v.store(total, v.load(total) + _weighed(values, weight))

    def move(source: Pointer, target: Pointer, length: Int) -> None:
        for position, mask in k.spans(0, length):
            k.store(target + position, k.load(source + position, mask), mask)

    if adds_rows:
        for index in k.range(*share(count, k.task, tasks)):
            _clear(k, image := out + index * rows.given * given, rows.given * given)
            for y in k.range(0, rows.wanted):
                move(grads + (index * rows.wanted + y) * wanted, line, wanted)
                across()
                for tap in k.range(0, rows.taps):
                    source, weight = rows.tap(k, y, tap)
                    _add_line(k, result, weight, image + source * given, given)
        return
    for number in k.range(*share(count * rows.given, k.task, tasks)):
        grad, row = grads + number // rows.given * rows.wanted * wanted, number % rows.given
        _clear(k, line, wanted)
        for y in k.range(0, rows.wanted):
            for tap in k.range(0, rows.taps):
                source, weight = rows.tap(k, y, tap)
                with k.when(source == row):
                    _add_line(k, grad + y * wanted, weight, line, wanted)
        across()
        move(result, out + number * given, given)


class Sampling(NamedTuple):
    """How to resample one axis: by `make(*options, given, wanted)`, which gives at most `taps` a result."""

    make: Callable[..., Taps]
    options: tuple[Any, ...]
    given: int
    wanted: int
    taps: int


@functools.lru_cache(maxsize=2048)  # Random crops meet every size up to the image's, on both axes.
def _table(sampling: Sampling, arithmetic: Arithmetic) -> Array:
    taps = sampling.make(*sampling.options, sampling.given, sampling.wanted)
    weights = (taps.in_type(INT32) if arithmetic == "fixed" else taps).weights
    table = np.zeros((sampling.wanted, sampling.taps, 2), INT32)
    table[:, : len(weights), 0] = taps.sources.T
    table[:, : len(weights), 1] = weights.T.astype(FLOAT32).view(INT32)
    return table


def _fill_tables(axes: Sequence[Sampling], arithmetic: Arithmetic, *tables: Array) -> None:
    for sampling, table in zip(axes, tables, strict=True):
        table[...] = _table(sampling, arithmetic)


def launch_resampling(
    program: ProgramBuilder,
    images: View,
    out: View,
    axes: tuple[Sampling, Sampling],
    arithmetic: Arithmetic = "float",
    transposed: bool = False,
) -> None:
    """Between views of shape (count, height, width, channels). Untransposed `images` may be a crop."""
    (rows, columns), (count, _, _, channels) = axes, images.shape
    arguments: list[Argument] = []
    tables = []
    for axis in axes:
        size = axis.wanted * axis.taps * 2
        tables.append(View.contiguous(program.scratch(size, INT32), axis.wanted, axis.taps, 2))
        arguments += axis.given, axis.wanted, axis.taps, tables[-1].address
    program.call(HostCall(functools.partial(_fill_tables, axes, arithmetic), tables))

    line_size = (columns.given + columns.wanted) * channels + _SLACK
    shared = (
        images.address,
        out.address,
        program.scratch(3 * thread_count() * line_size),
        line_size,
        count,
        channels,
    )
    work = count * rows.wanted * columns.taps * (line_size / 4 + columns.wanted)
    tasks = tasks_for(work, 2)
    is_paired = all(type(axis.taps) is int and axis.taps == 2 for axis in axes)
    lanes = 1 if channels == 1 else _FEW_CHANNELS if channels <= _FEW_CHANNELS else 0
    if transposed:
        adds_rows = example_of(rows.given) > 2 * example_of(rows.wanted)
        variant = resample_transposed.variant(unrolled=2 * is_paired, lanes=lanes, adds_rows=adds_rows)
        program.launch(variant, *shared, tasks, *arguments, tasks=tasks, work=work)
    else:
        element = images.address.dtype.type.__name__
        variant = resample.variant(
            element=element, arithmetic=arithmetic, unrolled=2 * is_paired, lanes=lanes
        )
        program.launch(variant, *shared, *images.strides[:2], tasks, *arguments, tasks=tasks, work=work)


def as_batch(images: View) -> View:
    return images.reshape(math.prod(images.shape[:-3]), *images.shape[-3:])


def launch_like_opencv(program: ProgramBuilder, op: Resample, images: View, out: View) -> None:
    given, wanted = (images.shape[1], images.shape[2]), (op.height, op.width)
    if transposed := isinstance(op, ResampleTransposed):
        given, wanted = wanted, given
    averages, is_fixed = is_average(op.method, given, wanted), op.is_fixed_point(images.address.dtype, *given)

    def sampling(axis: int) -> Sampling:
        count = 1 if op.method == Method.NEAREST else 2 * radius_of(op.method)
        if averages and not is_fixed:
            count = ceil_div(given[axis], wanted[axis]) + 1
        return Sampling(axis_taps, (op.method, averages, axis), given[axis], wanted[axis], count)

    axes = sampling(0), sampling(1)
    launch_resampling(program, images, out, axes, "fixed" if is_fixed else "float", transposed)


def is_bytes_or_floats(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    return types[0].dtype == FLOAT32 or (types[0].dtype == UINT8 and not isinstance(op, ResampleTransposed))


@implements(Resample, on="cpu", when=is_bytes_or_floats, eager_from=EAGER_FROM)
def bind_resample(
    program: ProgramBuilder, op: Resample, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    launch_like_opencv(program, op, as_batch(inputs[0]), outputs[0])
