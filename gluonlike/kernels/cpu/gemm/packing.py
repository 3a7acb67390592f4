"""Packing GEMM's right-hand matrix into the panels that the micro-kernel reads.

The columns are split into panels of nearly equal width, a few vectors each. A panel holds its rows one
after another, padded with zeros. A matrix of several `gates` (equal blocks of columns) has the panels for
the same columns of each gate side by side, so that one epilogue sees them all.
"""

import itertools
from collections.abc import Callable, Hashable
from typing import Literal, NamedTuple

import numpy as np

from gluonlike.core.sizes import if_less
from gluonlike.core.types import INT8, INT32, Array, ArrayType, Shape, is_bfloat16
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.gemm.microkernel import FLOATS, Arithmetic, max_width
from gluonlike.kernels.cpu.gemm.offsets import Grid
from gluonlike.kernels.cpu.gemm.prefetching import Stream
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.cpu.transpose import load_pairs, transpose
from gluonlike.kernels.program import HostCall, ProgramBuilder
from gluonlike.kernels.registry import ceil_div
from gluonlike.kernels.view import View

Order = Literal["rows", "transposed", "gathered", "unpaired rows"]
"""How a matrix lies in memory. Unpaired rows are bfloat16, and each two become one of words."""

_ROWS_PER_TASK = 512
_PREFETCHED_ROWS = 12
_BAND_ROWS, _BAND_PREFETCH = 2, 512
"""A whole matrix is packed so many rows at a time, and fetched about so many words ahead."""


class Weights(NamedTuple):
    """GEMM's right-hand matrix, packed or not: `depth` by `gates * columns`, or its transpose."""

    address: Address
    depth: int
    columns: int
    transposed: bool
    gates: int = 1
    is_packed: bool = False
    arithmetic: Arithmetic = FLOATS
    """int8 weights come packed, and their `depth` counts runs."""
    start: Address | None = None
    """For int8: the int32 from which each column's sum starts, in the order of the panels."""

    @property
    def order(self) -> Order:
        """Of a matrix that is not packed."""
        return (
            "transposed"
            if self.transposed
            else "unpaired rows"
            if is_bfloat16(self.address.dtype)
            else "rows"
        )

    @property
    def vectors(self) -> int:
        return ceil_div(self.columns, current_target().lanes)

    @property
    def panels(self) -> int:
        widest = max_width(current_target())
        fewest = ceil_div(self.vectors, widest)
        # Equal shares for the threads are worth slightly narrower panels.
        even = ceil_div(fewest, thread_count()) * thread_count()
        panels: int = if_less(4 * self.vectors, 3 * even * widest, fewest, even)
        return panels

    @property
    def widths(self) -> tuple[int, ...]:
        """The one or two that its panels have, in vectors."""
        return tuple(sorted({self.vectors // self.panels, ceil_div(self.vectors, self.panels)}))

    @property
    def packed_size(self) -> int:
        return self.gates * self.depth * self.vectors * current_target().lanes

    def packed(self, program: ProgramBuilder) -> "Weights":
        """The same matrix, packed. All users in a program share it."""

        def fill(program: ProgramBuilder, source: Address, destination: Address) -> None:
            self._replace(address=source._replace(dtype=self.address.dtype)).pack_into(program, destination)

        key = "panels", current_target().name, self.order, *self[1:6]
        return self._replace(
            address=program.derive(self.address, key, self.packed_size, fill), is_packed=True
        )

    def pack_into(self, program: ProgramBuilder, destination: Address, rows: Grid | None = None) -> None:
        """`rows` says where each row starts, if they do not simply follow one another."""
        order: Order = "gathered" if rows else self.order
        pieces = ceil_div(self.depth, _ROWS_PER_TASK)
        arrays = self.address, rows.table(program) if rows else 0, destination
        sizes = self.depth, self.columns, self.gates, self.panels
        program.launch(
            pack_panels.variant(order=order),
            *arrays,
            *sizes,
            tasks=self.panels * pieces,
            work=self.packed_size / 2,
        )


class Panel:
    """Where panel number `index` lies."""

    def __init__(self, k: Builder, index: Int, panels: Int, columns: Int) -> None:
        vectors = (columns + k.lanes - 1) // k.lanes
        first, end = index * vectors // panels, (index + 1) * vectors // panels
        self.index, self.width = index, end - first
        self.padded_columns = self.width * k.lanes
        self.first_column = first * k.lanes
        self.columns_onward = (vectors - first) * k.lanes
        """The padded columns of this panel and all later ones."""
        self.columns = (columns - self.first_column).at_most(self.padded_columns)


class NextPanel:
    """The packed panel after the one at `weights`, if any, which so many tiles prefetch between them."""

    def __init__(self, k: Builder, panel: Panel, weights: Pointer, depth: Int, tiles: Int) -> None:
        columns = panel.padded_columns.at_most(panel.columns_onward - panel.padded_columns)
        self._depth, self._step = depth, columns // tiles.at_least(1)
        self._reached = k.variable(weights + (columns > 0).select(depth * panel.padded_columns, 0))

    def part(self) -> Stream:
        """The next tile's."""
        start = self._reached.value
        self._reached.value = start + self._depth * self._step
        return Stream.of(start, self._step)


def pack_rows(
    k: Builder,
    source: Pointer,
    offsets: Pointer,
    target: Pointer,
    depth: Int,
    columns: Int,
    gates: Int,
    panel: Panel,
    first: Int | int,
    end: Int,
    order: Order,
    prefetched_rows: Int | int = _PREFETCHED_ROWS,
) -> None:
    """Emit the packing of rows `first` to `end` of a panel that starts at `target`."""
    width = panel.padded_columns
    for gate in k.range(0, gates):
        left, rows = gate * columns + panel.first_column, target + gate * depth * width
        if order == "transposed":
            with k.when(panel.columns < width):
                for row in k.range(first, end):
                    k.store(rows + ((row + 1) * width - k.lanes), k.vector(0))
            transpose(
                k,
                source + (left * depth + first),
                depth,
                panel.columns,
                end - first,
                rows + first * width,
                width,
            )
            continue
        is_paired, stride = order == "unpaired rows", gates * columns
        step, start = stride * (1 + is_paired), source.of("bfloat16" if is_paired else source.element) + left
        for row in k.range(first, end):
            line = start + (offsets.word(row).load_int() if order == "gathered" else row * step)
            lines, ahead = [line, line + stride][: 1 + is_paired], (depth - 1 - row).at_most(prefetched_rows)
            for column, mask in k.short_spans(0, panel.columns):
                places = [each + column for each in lines]
                for place in places if order != "gathered" else ():
                    (place + ahead * step).prefetch()
                words = load_pairs(k, places[0], places[1], mask) if is_paired else k.load(places[0], mask)
                (rows + ((row + ahead) * width + column)).prefetch()
                k.store(rows + (row * width + column), words)


@kernel
def pack_panels(
    k: Builder,
    source: Pointer,
    offsets: Pointer,
    target: Pointer,
    depth: Int,
    columns: Int,
    gates: Int,
    panels: Int,
    *,
    order: Order,
) -> None:
    """Each task reads one stretch of the source."""
    pieces = (depth + _ROWS_PER_TASK - 1) // _ROWS_PER_TASK

    def pack(index: Int, first: Int, end: Int) -> None:
        panel = Panel(k, index, panels, columns)
        into, ahead = (
            target + panel.first_column * depth * gates,
            k.integer(_BAND_PREFETCH) // columns + _BAND_ROWS,
        )
        pack_rows(k, source, offsets, into, depth, columns, gates, panel, first, end, order, ahead)

    if order == "transposed":
        first = k.task % pieces * _ROWS_PER_TASK
        pack(k.task // pieces, first, (first + _ROWS_PER_TASK).at_most(depth))
        return
    start, stop = (depth * task // (pieces * panels) for task in (k.task, k.task + 1))
    for first, count in k.blocks(start, stop, _BAND_ROWS):
        for index in k.range(0, panels):
            pack(index, first, first + count)


def pack_integers(
    program: ProgramBuilder,
    weights: View,
    arrange: Callable[[Array], Array],
    shape: Shape,
    arithmetic: Arithmetic,
    padding: int = 0,
) -> Weights:
    """Pack int8 weights. NumPy does it, since it happens once per model.

    These are the panels of `arrange(weights)`, seen as `shape`: (gates, columns, pieces, length).
    """
    gates, columns, pieces, length = shape = tuple(map(int, shape))  # NumPy needs them.
    lanes, runs = current_target().lanes, ceil_div(length, arithmetic.run)
    word = np.dtype(arithmetic.right).itemsize
    matrix = Weights(weights.address, pieces * runs, columns, True, gates, True, arithmetic)
    edges = [index * matrix.vectors // matrix.panels * lanes for index in range(matrix.panels + 1)]
    starts, panels = ArrayType((gates * edges[-1],), INT32), ArrayType((matrix.packed_size * word,), INT8)

    def pack(source: Array, into_starts: Array, into_panels: Array) -> None:
        whole = np.zeros((gates, edges[-1], pieces, runs * arithmetic.run), f"i{word // arithmetic.run}")
        whole[:, :columns, :, :length] = arrange(source).reshape(shape)
        words = whole.view(f"i{word}").reshape(gates, edges[-1], matrix.depth)
        packed = into_panels.view(words.dtype)
        for first, end in itertools.pairwise(edges):
            panel = packed[gates * first * matrix.depth : gates * end * matrix.depth]
            panel.reshape(gates, matrix.depth, -1)[...] = words[:, first:end].swapaxes(1, 2)
            if padding:
                into_starts[gates * first : gates * end] = -padding * whole[:, first:end].sum((2, 3)).ravel()

    def fill(program: ProgramBuilder, source: Address, destination: Address) -> None:
        results = View.of(destination, starts), View.of(destination + starts.size, panels)
        program.call(HostCall(pack, [View.of(source, weights.type), *results]))

    key: Hashable = arrange.__name__, lanes, matrix.panels, arithmetic, weights.type, shape, padding
    address = program.derive(weights.address, key, starts.size + panels.size // 4, fill)
    return matrix._replace(address=address + starts.size, start=address if padding else None)
