"""Control flow and memory access for kernels, made to read like plain loops.

A `for` over `Builder.range` runs its Python body once, to emit the body of a loop. A `for` over
Python's `range` unrolls.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, Generic

from llvmlite import ir

from gluonlike.kernels.cpu.llvm.target import Target
from gluonlike.kernels.cpu.llvm.values import (
    ELEMENTS,
    F32,
    I32,
    I64,
    Bits,
    Bool,
    Int,
    Pointer,
    V,
    Vector,
    intrinsic,
    splat,
)


class Variable(Generic[V]):
    """A value that a loop or a branch can change."""

    def __init__(self, slot: Any, initial: V) -> None:
        self._slot, self._like = slot, initial
        self.value = initial

    @property
    def value(self) -> V:
        return self._like.wrap(self._like.code.load(self._slot))

    @value.setter
    def value(self, value: V) -> None:
        self._like.code.store(self._like.lift(value).ir, self._slot)


class Builder:
    """Emits the body of one function."""

    task: Int
    """In a kernel: which of the launch's tasks this call does."""
    thread: Int
    """In a kernel: the number of the thread, for choosing its scratch memory."""

    def __init__(self, function: Any, target: Target) -> None:
        self.target = function.module.target = target
        self.lanes = target.lanes
        self._function = function
        self._allocations = ir.IRBuilder(function.append_basic_block())
        self._body = function.append_basic_block()
        self.code = ir.IRBuilder(self._body)

    @property
    def vector_type(self) -> Any:
        return ir.VectorType(F32, self.lanes)

    @contextlib.contextmanager
    def interleaving(self, registers: int) -> Iterator[None]:
        """Within the block a vector spans several registers, so that their chains of instructions overlap."""
        self.lanes *= registers
        yield
        self.lanes //= registers

    def finish(self) -> None:
        self._allocations.branch(self._body)
        self.code.ret(I64(0))

    def integer(self, value: Int | int) -> Int:
        return value if isinstance(value, Int) else Int(self.code, I64(value))

    def vector(self, value: float) -> Vector:
        return Vector(self.code, self.vector_type([F32(value)] * self.lanes))

    def lane_numbers(self) -> Bits:
        return Bits(self.code, ir.VectorType(I32, self.lanes)(list(range(self.lanes))))

    def variable(self, initial: V) -> Variable[V]:
        return Variable(self._allocations.alloca(initial.ir.type), initial)

    def local_array(self, floats: int) -> Pointer:
        """Aligned memory on the stack."""
        slot = self._allocations.alloca(F32, floats)
        slot.align = 64
        slot.type = ir.PointerType()
        return Pointer(self.code, slot)

    def range(
        self, start: Int | int, stop: Int | int, step: Int | int = 1, hot: bool = False
    ) -> Iterator[Int]:
        """The values of a `hot` loop get registers before those of the loops around it."""
        counter = self.variable(self.integer(start))
        with self.forever() as done:
            position = counter.value
            self.jump_if(position >= stop, done, rarely=hot)
            yield position
            counter.value = position + step

    def blocks(self, start: Int | int, stop: Int, size: Int | int) -> Iterator[tuple[Int, Int]]:
        """A loop over `(first, count)`, where only the last count is below `size`."""
        for first in self.range(start, stop, size):
            yield first, (stop - first).at_most(size)

    def spans(self, start: Int | int, stop: Int) -> Iterator[tuple[Int, Bool | None]]:
        """A loop over `(position, mask)`, a vector at a time. Only the remainder has a mask."""
        whole = stop - (stop - start) % self.lanes
        for position in self.range(start, whole, self.lanes):
            yield position, None
        with self.when(whole < stop):
            yield whole, self.first_lanes(stop - whole)

    def short_spans(self, start: Int | int, stop: Int) -> Iterator[tuple[Int, Bool | None]]:
        """`spans` with a single copy of the body, where masks are free."""
        if not self.target.has_masks:
            yield from self.spans(start, stop)
            return
        for position, count in self.blocks(start, stop, self.lanes):
            yield position, self.first_lanes(count)

    @contextlib.contextmanager
    def forever(self) -> Iterator[Any]:
        """An endless loop. Gives the label to jump to in order to leave it."""
        top, done = self._function.append_basic_block(), self._function.append_basic_block()
        self.code.branch(top)
        self.code.position_at_end(top)
        yield done
        self.code.branch(top)
        self.code.position_at_end(done)

    def jump_if(self, condition: Bool, label: Any, rarely: bool = False) -> None:
        onward = self._function.append_basic_block()
        branch = self.code.cbranch(condition.ir, label, onward)
        if rarely:
            branch.set_weights([1, 1000])
        self.code.position_at_end(onward)

    @contextlib.contextmanager
    def when(self, condition: Bool) -> Iterator[None]:
        done = self._function.append_basic_block()
        self.jump_if(~condition, done)
        yield
        self.code.branch(done)
        self.code.position_at_end(done)

    def cases(self, value: Int, count: int) -> Iterator[int]:
        """Emit the body once for each of 1 to `count`. The one that `value` equals runs."""
        for case in range(count, 0, -1):
            with self.when(value == case):
                yield case

    def return_(self, value: Int | int) -> None:
        self.code.ret(self.integer(value).ir)
        self.code.position_at_end(self._function.append_basic_block())

    def first_lanes(self, count: Int) -> Bool:
        return self.lane_numbers() < count.to_bits(self.lanes)

    def load(self, address: Pointer, mask: Bool | None = None) -> Vector:
        """A vector. Lanes outside `mask` are zero, and their memory is not touched."""
        kind = ir.VectorType(ELEMENTS[address.element], self.lanes)
        if mask is None:
            return address.widened(self.code.load(address.ir, typ=kind, align=1))
        name = f"llvm.masked.load.v{self.lanes}{kind.element.intrinsic_name}.p0"
        return address.widened(intrinsic(self.code, name, kind, address.ir, I32(1), mask.ir, kind(None)))

    def broadcast(self, address: Pointer) -> Vector:
        """One element, in every lane."""
        element = self.code.load(address.ir, typ=ELEMENTS[address.element], align=1)
        return address.widened(splat(self.code, element, self.lanes))

    def store(self, address: Pointer, value: Vector, mask: Bool | None = None) -> None:
        elements = address.narrowed(value)
        if mask is None:
            self.code.store(elements, address.ir, align=1)
        else:
            name = f"llvm.masked.store.v{self.lanes}{elements.type.element.intrinsic_name}.p0"
            intrinsic(self.code, name, ir.VoidType(), elements, address.ir, I32(1), mask.ir)
