"""Running a program on the CPU: all its launches in one native call."""

import array
import itertools
import math
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonlike.core.memory import allocate
from gluonlike.core.sizes import Quantity, Template, example_of, least, most
from gluonlike.core.types import Array, ArrayType
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu import scheduler
from gluonlike.kernels.cpu.thread_pool import shared_pool, thread_count
from gluonlike.kernels.program import Launch, Layout, ProgramBuilder

PARALLEL_FROM = 8_000
"""Work is counted in rough cycles. A thread costs more than it saves unless it gets half of this."""
_INTERRUPTIBLE_AFTER = 1_000_000_000
"""Return to Python after this much work, so that Ctrl-C is noticed."""


class Program:
    """Launches with their code linked and their temporaries laid out. Any thread may run one at any time.

    With symbolic sizes, some words of its table are blank, and only what `at` returns can run.
    """

    def __init__(self, builder: ProgramBuilder, reuse_buffers: bool = True) -> None:
        self._constants = [values for _, values in builder.constants]
        layout = Layout(builder, reuse_buffers)
        table = _Table(layout, builder.launches)
        self.arena, self._threads = layout.arena, most(*table.threads)
        self._slots = layout.arena_slot - len(self._constants)
        self._host_calls = table.host_calls
        self._variables: Sequence[int] = ()
        self._end = len(table.words)
        layout_of_table, fields = _as_struct(table.words)
        self._pack_table = struct.Struct(layout_of_table).pack
        self._table = fields[0]
        self._values_at = Template((fields, self.arena, self._threads)).at

    def at(self, variables: Sequence[int]) -> "Program":
        program = object.__new__(Program)
        program.__dict__ = self.__dict__.copy()
        fields, program.arena, program._threads = self._values_at(*variables)
        program._table, program._variables = self._pack_table(*fields), variables
        return program

    def run(self, arrays: list[Array]) -> None:
        """Run over one array per slot, and then the builder's `cached` ones. It may add to the list.

        Native code reads the list in place, so nothing else may change it meanwhile.
        """
        if len(arrays) != self._slots:
            raise ValueError(f"The program takes {self._slots} arrays, but got {len(arrays)}.")
        arrays += self._constants
        if self.arena:
            arrays.append(allocate(self.arena, briefly=True))
        pool, position = shared_pool(), scheduler.FIRST_LAUNCH
        while True:
            if self._threads > pool.awake:
                pool.wake(self._threads)
            position = pool.run(pool.address, self._table, position, id(arrays))
            if position == self._end:
                return
            if position in self._host_calls:
                function, operands = self._host_calls[position].at(*self._variables)
                function(*(np.ndarray(*type, arrays[slot], offset) for slot, offset, type in operands))


class _Table:
    """Encodes launches as the words that `scheduler` runs."""

    def __init__(self, layout: Layout, launches: Sequence[Launch]) -> None:
        self._layout = layout
        counts = (len(inner.arguments) for launch in launches for inner in launch.body or [launch])
        self.words: list[Any] = [max(counts, default=0)]
        self.host_calls: dict[
            int, Template[tuple[Callable[..., object], list[tuple[int, int, ArrayType]]]]
        ] = {}
        self.threads = [1]
        pause, work = [0] * scheduler.HEADER, 0.0
        for launch in launches:
            self._add(launch)
            work += example_of(launch.work) * (example_of(launch.tasks) if launch.body else 1)
            if work > _INTERRUPTIBLE_AFTER:
                self.words += pause
                work = 0
        self.words += pause

    def _add(self, launch: Launch) -> None:
        words = self.words
        if launch.body:
            start = len(words)
            for inner in launch.body:
                self._add(inner)
            between_pauses = int(_INTERRUPTIBLE_AFTER / (example_of(launch.work) + 100)) + 1
            words += scheduler.REPEAT, launch.tasks, start, 1, 0, between_pauses
            return
        threads = least(thread_count(), launch.tasks, math.floor(launch.work * (2 / PARALLEL_FROM)))
        self.threads.append(threads)
        words += launch.kernel.address if launch.kernel else 0, launch.tasks, threads, len(launch.arguments)
        for argument in launch.arguments:
            if isinstance(argument, Address):
                slot, offset = self._layout.locate(argument)
                words += (
                    slot + 1 + (argument.stride + scheduler.STRIDE_BIAS) * (1 << scheduler.SLOT_BITS),
                    offset,
                )
            else:
                is_number = isinstance(argument, float) and not isinstance(argument, Quantity)
                words += 0, _float_bits(argument) if is_number else argument
        if launch.host:
            operands = [(*self._layout.locate(view.address), view.type) for view in launch.host.operands]
            self.host_calls[len(words)] = Template((launch.host.function, operands))


def _as_struct(words: Sequence[Any]) -> tuple[str, list[Any]]:
    """The format and the fields of a table: its runs of known words as bytes, and the quantities between."""
    blanks = [at for at, word in enumerate(words) if type(word) is not int and isinstance(word, Quantity)]
    fields: list[Any] = []
    for before, blank in itertools.pairwise([-1, *blanks, len(words)]):
        fields.append(array.array("q", words[before + 1 : blank]).tobytes())
        fields += [_FloatBits(word) if isinstance(word, float) else word for word in words[blank : blank + 1]]
    return "=" + "q".join(f"{len(run)}s" for run in fields[::2]), fields


class _FloatBits:
    """A symbolic float, which a `Template` turns into its word."""

    def __init__(self, value: float) -> None:
        self._value = value

    def deconstruct(self) -> tuple[Callable[[float], int], list[float]]:
        return _float_bits, [self._value]


def _float_bits(value: float) -> int:
    return int.from_bytes(array.array("f", [value]), sys.byteorder)
