"""Programs: sequences of kernel launches, and the layout of their buffers, for any device."""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from gluonlike.core.sizes import is_symbolic
from gluonlike.core.types import FLOAT32, Array, ArrayType, DType
from gluonlike.kernels.buffers import Address, Buffer, pack_by_liveness
from gluonlike.kernels.view import Iteration, View

if TYPE_CHECKING:
    from gluonlike.kernels.backend import Backend, Runnable

BYTE = np.dtype("uint8")

Argument = Address | int | float

_MOST_UNROLLED = 4


class HostCall(NamedTuple):
    """Python code within a program. It is called with a NumPy view of each operand."""

    function: Callable[..., object]
    """It holds symbolic sizes only where a `Template` finds them: in a `partial`, and never in a closure."""
    operands: Sequence[View] = ()


class Launch(NamedTuple):
    kernel: Any
    """What the back end launches, or None."""
    tasks: int
    work: float
    arguments: Sequence[Argument]
    host: HostCall | None
    """Runs instead of a kernel, or after one that returns nonzero."""
    body: Sequence["Launch"] = ()
    """With these, it is a loop that runs them `tasks` times."""


class Derived(NamedTuple):
    """An array that is computed from an input and cached on it."""

    source: int
    key: Hashable
    buffer: Buffer
    program: "Runnable"


Fill: TypeAlias = Callable[["ProgramBuilder", Address, Address], None]
"""`fill(builder, source, destination)` adds the launches that compute one array from another."""


class _Conversion(NamedTuple):
    source: Address
    destination: Address
    key: Hashable
    fill: Fill
    launches: Sequence[Launch]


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
        self._conversions: dict[Buffer, _Conversion] = {}

    def launch(
        self,
        kernel: Any,
        *arguments: Argument,
        tasks: int = 1,
        work: float = 0,
        alarm: HostCall | None = None,
    ) -> None:
        """Run `kernel` once per task. `alarm` is called if the kernel, of one task, returns nonzero."""
        if type(tasks) is not int or tasks:
            self.launches.append(Launch(kernel, tasks, work, arguments, alarm))

    def call(self, host: HostCall) -> None:
        self.launches.append(Launch(None, 0, 0, (), host))

    def repeat(self, count: int) -> Iterator[int | Iteration]:
        """Indices for `View.at`. The body of a long loop is added once, whatever the count."""
        if not self.backend.has_loops or (type(count) is int and count <= _MOST_UNROLLED):
            yield from range(count)
        elif count:
            outer, self.launches = self.launches, []
            yield Iteration()
            body, self.launches = self.launches, outer
            outer.append(Launch(None, count, sum(launch.work for launch in body), (), None, body))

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

    def convert(self, source: Address, destination: Address, key: Hashable, fill: Fill) -> None:
        """Add `fill`, such as a cast. What is derived from its result can still be cached on `source`."""
        first, source = len(self.launches), source.resolved()
        fill(self, source, destination)
        is_stable = self._is_stable(source) or source.buffer in self._conversions
        is_temporary = destination.buffer.slot is None and destination.buffer.home is None
        if is_stable and is_temporary and not source.stride and not is_symbolic((source.offset, key)):
            conversion = _Conversion(source, destination, key, fill, self.launches[first:])
            self._conversions[destination.buffer] = conversion

    def drop_unread_conversions(self) -> None:
        """Remove those that only cached arrays were derived from."""
        while self._conversions:
            lifetimes = _lifetimes(self.launches)
            unread = {
                id(launch)
                for buffer, conversion in self._conversions.items()
                if buffer in lifetimes
                and any(self.launches[lifetimes[buffer][1]] is own for own in conversion.launches)
                for launch in conversion.launches
            }
            if not unread:
                return
            self.launches = [launch for launch in self.launches if id(launch) not in unread]

    def derive(self, source: Address, key: Hashable, floats: int, fill: Fill) -> Address:
        """What `fill` computes: once a run, or once per change of source."""
        source = source.resolved()
        is_fixed = not source.stride and not is_symbolic((source.offset, key, floats))
        if is_fixed and (conversion := self._conversions.get(source.buffer)):
            both = functools.partial(_convert_and_fill, conversion, source, fill)
            return self.derive(conversion.source, (conversion.key, source.offset, key), floats, both)
        if (source, key) not in self._derived or source.stride:
            destination = self._derived[source, key] = self.scratch(floats)
            if is_fixed and source.buffer.slot is not None and self._is_stable(source):
                inner = ProgramBuilder(self.backend, 2)
                fill(inner, Address(Buffer(0, 0), source.offset), Address(Buffer(0, 1)))
                name = repr((source.offset, key))  # Unlike a tuple, a string remembers its hash.
                self.cached.append(
                    Derived(source.buffer.slot, name, destination.buffer, self.backend.link(inner))
                )
            else:
                fill(self, source, destination)
        return self._derived[source, key]

    def _is_stable(self, address: Address) -> bool:
        return address.buffer.slot is not None and address.buffer.slot < self.stable


def _convert_and_fill(
    conversion: _Conversion,
    part: Address,
    fill: Fill,
    builder: ProgramBuilder,
    source: Address,
    target: Address,
) -> None:
    between = Buffer(part.buffer.size)
    source = source._replace(dtype=conversion.source.dtype)
    conversion.fill(builder, source, conversion.destination._replace(buffer=between))
    fill(builder, part._replace(buffer=between), target)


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
        buffer, offset, *_ = address.resolved()
        if buffer.slot is None:
            return self.arena_slot, self._offsets[buffer] + offset
        return buffer.slot, offset


def _lifetimes(launches: Sequence[Launch]) -> dict[Buffer, tuple[int, int]]:
    lifetimes: dict[Buffer, tuple[int, int]] = {}
    for index, launch in enumerate(launches):
        arguments = (each for inner in launch.body or [launch] for each in inner.arguments)
        for argument in (
            *arguments,
            *(view.address for view in (launch.host.operands if launch.host else ())),
        ):
            if isinstance(argument, Address):
                buffer = argument.resolved().buffer
                lifetimes[buffer] = lifetimes.get(buffer, (index,))[0], index
    return lifetimes
