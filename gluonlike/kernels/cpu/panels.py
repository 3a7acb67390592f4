"""Packing the right-hand matrix of a product into the order in which the micro-kernel reads it.

The columns are dealt into panels of nearly equal width, a few vectors each. A panel holds its rows one
after another, padded with zeros. A matrix of several `gates` (equal blocks of columns) has the panels
for the same columns of each gate side by side, so that one epilogue sees them all.
"""

from typing import NamedTuple

from gluonlike.kernels.cpu.binding import ceil_div
from gluonlike.kernels.cpu.tile import max_width
from gluonlike.kernels.cpu.transpose import transpose
from gluonlike.kernels.jit.buffers import Address
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import kernel, routine
from gluonlike.kernels.jit.program import ProgramBuilder
from gluonlike.kernels.jit.target import current_target
from gluonlike.kernels.jit.threads import thread_count
from gluonlike.kernels.jit.values import Int, Pointer


class Weights(NamedTuple):
    """A contiguous matrix of `depth` by `gates * columns`, or its transpose."""

    address: Address
    depth: int
    columns: int
    transposed: bool
    gates: int = 1
    is_packed: bool = False

    @property
    def vectors(self) -> int:
        return ceil_div(self.columns, current_target().lanes)

    @property
    def panels(self) -> int:
        widest = max_width(current_target())
        fewest = ceil_div(self.vectors, widest)
        # Equal shares for the threads are worth slightly narrower panels.
        even = ceil_div(fewest, thread_count()) * thread_count()
        return even if self.vectors >= even * widest * 0.75 else fewest

    def packed(self, program: ProgramBuilder) -> "Weights":
        """The same matrix, packed. All users in a program share it."""
        floats = self.gates * self.depth * self.vectors * current_target().lanes

        def fill(program: ProgramBuilder, source: Address, destination: Address) -> None:
            arguments = source, destination, self.depth, self.columns, self.gates, self.panels
            program.launch(
                pack_panels.variant(transposed=self.transposed),
                *arguments,
                tasks=self.panels,
                work=floats / 2,
            )

        key = "panels", current_target().name, *self[1:]
        return self._replace(address=program.derive(self.address, key, floats, fill), is_packed=True)


class Panel:
    """Where panel number `index` lies."""

    def __init__(self, k: Builder, index: Int, panels: Int, columns: Int) -> None:
        vectors = (columns + k.lanes - 1) // k.lanes
        first, end = index * vectors // panels, (index + 1) * vectors // panels
        self.width = end - first
        self.padded_columns = self.width * k.lanes
        self.first_column = first * k.lanes
        self.columns = (columns - self.first_column).at_most(self.padded_columns)


@routine
def pack_panel(
    k: Builder,
    source: Pointer,
    target: Pointer,
    depth: Int,
    columns: Int,
    gates: Int,
    panels: Int,
    index: Int,
    *,
    transposed: bool,
) -> None:
    panel = Panel(k, index, panels, columns)
    for gate in k.range(0, gates):
        first, rows = gate * columns + panel.first_column, target + gate * depth * panel.padded_columns
        if transposed:
            with k.when(panel.columns < panel.padded_columns):
                for row in k.range(1, depth + 1):
                    k.store(rows + (row * panel.padded_columns - k.lanes), k.vector(0))
            transpose(k, source + first * depth, depth, panel.columns, depth, rows, panel.padded_columns)
        else:
            stride = gates * columns
            for row in k.range(0, depth):
                line = source + (row * stride + first)
                for column, mask in k.short_spans(0, panel.columns):
                    (line + (stride * 12 + column)).prefetch()
                    k.store(rows + (row * panel.padded_columns + column), k.load(line + column, mask))


@kernel
def pack_panels(
    k: Builder,
    source: Pointer,
    target: Pointer,
    depth: Int,
    columns: Int,
    gates: Int,
    panels: Int,
    *,
    transposed: bool,
) -> None:
    start = target + Panel(k, k.task, panels, columns).first_column * depth * gates
    pack_panel(k, source, start, depth, columns, gates, panels, k.task, transposed=transposed)
