"""Sequences of kernel launches. A whole sequence runs in one native call."""

import array
import struct
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gluonlike.core.memory import allocate
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import FLOAT32, Array, ArrayType, DType
from gluonlike.kernels.jit import scheduler
from gluonlike.kernels.jit.buffers import Address, Buffer, pack_by_liveness
from gluonlike.kernels.jit.pool import shared_pool
from gluonlike.kernels.jit.threads import thread_count

if TYPE_CHECKING:
    from gluonlike.kernels.backend import Backend

PARALLEL_FROM = 8_000
"""Work is counted in rough cycles. Below this, handing it to other threads costs more than it saves."""
_INTERRUPTIBLE_AFTER = 1_000_000_000
"""Return to Python after this much work, so that Ctrl-C is noticed."""

BYTE = np.dtype("uint8")

Argument = Address | int | float


class Located(NamedTuple):
    """A contiguous array at an address."""

    address: Address
    type: ArrayType


class HostCall(NamedTuple):
    """Python code within a program. It is called with a NumPy view of each operand."""

    function: Callable[..., object]
    operands: Sequence[Located] = ()


class Launch(NamedTuple):
    kernel: Any
    """What the back end launches, or None."""
    tasks: int
    work: float
    arguments: Sequence[Argument]
    host: HostCall | None
    """Runs instead of a kernel, or after one that returns nonzero."""


class Derived(NamedTuple):
    """An array that is computed from an input and cached on it."""

    source: int
    key: Hashable
    buffer: Buffer
    program: "Program"


class ProgramBuilder:
    """Collects launches over `slots` arrays that the caller will pass.

    The first `stable` of them are tensors that seldom change, on which derived arrays may be cached.
    """

    def __init__(self, backend: "Backend", slots: int, stable: int = 0) -> None:
        self.backend = backend
        self.slots, self.stable = slots, stable
        self.launches: list[Launch] = []
        self.cached: list[Derived] = []
        self.constants: list[tuple[Buffer, Array]] = []
        self._derived: dict[Hashable, Address] = {}

    def launch(
        self,
        kernel: Any,
        *arguments: Argument,
        tasks: int = 1,
        work: float = 0,
        alarm: HostCall | None = None,
    ) -> None:
        """Run `kernel` once per task. `alarm` is called if the kernel, of one task, returns nonzero."""
        if tasks:
            self.launches.append(Launch(kernel, tasks, work, arguments, alarm))

    def call(self, host: HostCall) -> None:
        self.launches.append(Launch(None, 0, 0, (), host))

    def scratch(self, elements: int, dtype: DType = FLOAT32) -> Address:
        return Address(Buffer(elements * dtype.itemsize), 0, dtype)

    def constant(self, values: Array) -> Address:
        buffer = Buffer(values.nbytes)
        buffer.is_filled = True
        self.constants.append((buffer, values))
        return Address(buffer, 0, values.dtype)

    def shared(self, key: Hashable, floats: int, fill: Callable[[Address], None]) -> Address:
        """Scratch memory that `fill` writes when `key` is first asked for."""
        if key not in self._derived:
            self._derived[key] = self.scratch(floats)
            fill(self._derived[key])
        return self._derived[key]

    def derive(
        self,
        source: Address,
        key: Hashable,
        floats: int,
        fill: Callable[["ProgramBuilder", Address, Address], None],
    ) -> Address:
        """What `fill(builder, source, destination)` computes: once a run, or once per change of source."""
        source = source.resolved()
        if (source, key) not in self._derived:
            destination = self._derived[source, key] = self.scratch(floats)
            if source.buffer.slot is not None and source.buffer.slot < self.stable:
                inner = ProgramBuilder(self.backend, 2)
                fill(inner, Address(Buffer(0, 0), source.offset), Address(Buffer(0, 1)))
                name = repr((source.offset, key))  # Unlike a tuple, a string remembers its hash.
                self.cached.append(Derived(source.buffer.slot, name, destination.buffer, Program(inner)))
            else:
                fill(self, source, destination)
        return self._derived[source, key]


class Layout:
    """Where every buffer lies. After the caller's slots come cached arrays, constants, and one arena."""

    def __init__(self, builder: ProgramBuilder, reuse_buffers: bool) -> None:
        own = [*(derived.buffer for derived in builder.cached), *(buffer for buffer, _ in builder.constants)]
        for slot, buffer in enumerate(own, builder.slots):
            buffer.slot = slot
        self.arena_slot = builder.slots + len(own)
        lifetimes = _lifetimes(builder.launches)
        if not reuse_buffers:
            lifetimes = dict.fromkeys(lifetimes, (0, 0))
        self._offsets, size = pack_by_liveness(
            {b: launches for b, launches in lifetimes.items() if b.slot is None}
        )
        self.arena = ArrayType((size,), BYTE) if self._offsets else None

    def locate(self, address: Address) -> tuple[int, int]:
        """The slot, and the offset in bytes."""
        buffer, offset, _ = address.resolved()
        if buffer.slot is None:
            return self.arena_slot, self._offsets[buffer] + offset
        return buffer.slot, offset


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
                operands = [(*self._layout.locate(address), type) for address, type in launch.host.operands]
                self._host_calls[len(words)] = launch.host.function, operands
            if (work := work + launch.work) > _INTERRUPTIBLE_AFTER:
                words.extend(pause)
                work = 0
        words.extend(pause)
        return words.tobytes()


def _lifetimes(launches: Sequence[Launch]) -> dict[Buffer, tuple[int, int]]:
    lifetimes: dict[Buffer, tuple[int, int]] = {}
    for index, launch in enumerate(launches):
        for argument in (
            *launch.arguments,
            *(operand.address for operand in (launch.host.operands if launch.host else ())),
        ):
            if isinstance(argument, Address):
                buffer = argument.resolved().buffer
                lifetimes[buffer] = lifetimes.get(buffer, (index,))[0], index
    return lifetimes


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
