"""Running a program on the CPU: all its launches in one native call."""

import array
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonlike.core.memory import allocate
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu import scheduler
from gluonlike.kernels.cpu.thread_pool import shared_pool, thread_count
from gluonlike.kernels.program import BYTE, Derived, Launch, Layout, ProgramBuilder

PARALLEL_FROM = 8_000
"""Work is counted in rough cycles. Below this, handing it to other threads costs more than it saves."""
_INTERRUPTIBLE_AFTER = 1_000_000_000
"""Return to Python after this much work, so that Ctrl-C is noticed."""


class Program:
    """Launches with their code linked and their temporaries laid out. Any thread may run one at any time."""

    def __init__(self, builder: ProgramBuilder, reuse_buffers: bool = True) -> None:
        self._cached = builder.cached
        self._constants = [values for _, values in builder.constants]
        self._layout = layout = Layout(builder, reuse_buffers)
        self.arena = layout.arena
        self._pack_ids = struct.Struct(f"{layout.arena_slot + bool(self.arena)}Q").pack
        self._is_parallel = False
        self._host_calls: dict[int, tuple[Callable[..., object], list[tuple[int, int, ArrayType]]]] = {}
        self._table = self._encode(builder.launches)
        self._end = len(self._table) // 8
        del self._layout

    def run(self, arrays: list[Array], tensors: Sequence[Tensor] = ()) -> None:
        """Run over one array per slot. `tensors` own the stable ones. The list is used up."""
        for derived in self._cached:
            arrays.append(_derived_array(derived, tensors[derived.source]))
        arrays += self._constants
        if self.arena:
            arrays.append(allocate(self.arena, briefly=True))
        pool, ids, position = shared_pool(), self._pack_ids(*map(id, arrays)), scheduler.FIRST_LAUNCH
        while True:
            if self._is_parallel and pool.needs_waking:
                pool.wake()
            position = pool.run(pool.address, self._table, position, ids)
            if position == self._end:
                return
            if position in self._host_calls:
                function, operands = self._host_calls[position]
                function(*(np.ndarray(*type, arrays[slot], offset) for slot, offset, type in operands))

    def _encode(self, launches: Sequence[Launch]) -> bytes:
        words = array.array("q", [max((len(launch.arguments) for launch in launches), default=0)])
        pause, work = [0] * scheduler.HEADER, 0.0
        for launch in launches:
            shared = launch.tasks > 1 and launch.work >= PARALLEL_FROM and thread_count() > 1
            self._is_parallel |= shared
            words.extend(
                (launch.kernel.address if launch.kernel else 0, launch.tasks, shared, len(launch.arguments))
            )
            for argument in launch.arguments:
                if isinstance(argument, Address):
                    slot, offset = self._layout.locate(argument)
                    words.extend((slot + 1, offset))
                else:
                    words.extend((0, _float_bits(argument) if isinstance(argument, float) else argument))
            if launch.host:
                operands = [(*self._layout.locate(view.address), view.type) for view in launch.host.operands]
                self._host_calls[len(words)] = launch.host.function, operands
            if (work := work + launch.work) > _INTERRUPTIBLE_AFTER:
                words.extend(pause)
                work = 0
        words.extend(pause)
        return words.tobytes()


def _float_bits(value: float) -> int:
    with np.errstate(over="ignore"):
        return int(np.float32(value).view(np.uint32))


def _derived_array(derived: Derived, source: Tensor) -> Any:
    cache = source._storage.cache()
    # Views share their storage, so the key also says where this one starts.
    key = source._offset, derived.key
    if (result := cache.get(key)) is None:
        result = allocate(ArrayType((derived.buffer.size,), BYTE))
        derived.program.run([source._array, result])
        cache[key] = result
    return result
