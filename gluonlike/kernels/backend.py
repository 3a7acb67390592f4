"""The back-end interface: the loops, GEMM and window kernels that each kind of device implements."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Container, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from gluonlike.core.context import Context
from gluonlike.core.types import Array, ArrayType, DType, Shape
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.expression import Formula, record
from gluonlike.kernels.geometry import Geometry
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.view import Iteration, View

if TYPE_CHECKING:
    from gluonlike.kernels.registry import Epilogue

Combine = Literal["dot", "sum", "max"]

_IDENTITY = record(lambda m, x: x, inputs=1)


class Matrix(NamedTuple):
    """A contiguous matrix of `depth` by `gates * columns`, or its transpose."""

    address: Address
    depth: int
    columns: int
    transposed: bool
    gates: int = 1


class RecurrentStep(NamedTuple):
    """A GEMM with its epilogue, run at each time step.

    `writes = formula(*gates of factor[t + lag] @ weights, *reads)`. Operands of three axes have time first;
    others are the same at every step. Where `t + lag` is outside the sequence, the GEMM gives zero.
    """

    factor: View
    lag: int
    weights: Matrix
    formula: Formula
    reads: Sequence[View]
    writes: Sequence[View]

    def during(self, first: int, count: int, direction: int) -> "RecurrentStep":
        """The step whose times 0, 1, ... are these. If the first has no factor, it must be the only one."""
        exists = 0 <= first + self.lag < self.factor.shape[0]
        factor = self.factor.narrow(0, first + self.lag if exists else 0, count, direction)
        reads, writes = (
            [a.narrow(0, first, count, direction) if len(a.shape) == 3 else a for a in arrays]
            for arrays in (self.reads, self.writes)
        )
        return self._replace(
            factor=factor if exists else factor.narrow(2, 0, 0), lag=0, reads=reads, writes=writes
        )

    def at(self, time: int | Iteration) -> tuple[View, list[View], list[View]]:
        """The factor, the reads and the writes, where there is no lag."""
        reads, writes = (
            [a.at(time) if len(a.shape) == 3 else a for a in arrays] for arrays in (self.reads, self.writes)
        )
        return self.factor.at(time), reads, writes


def unroll(
    program: ProgramBuilder, steps: Sequence[RecurrentStep], reverse: bool
) -> Iterator[tuple[int, View, list[View], list[View]]]:
    """Each step's number and operands, at every time in turn. A lag leaves the first without a factor."""
    length, lagging = steps[0].factor.shape[0], int(any(step.lag for step in steps))
    for skipped, count in (0, lagging), (lagging, length - lagging):
        first, direction = (length - 1 - skipped, -1) if reverse else (skipped, 1)
        parts = [step.during(first, count, direction) for step in steps]
        for time in program.repeat(count):
            for number, part in enumerate(parts):
                yield number, *part.at(time)


class Runnable(Protocol):
    def run(self, arrays: list[Array]) -> None: ...

    def at(self, variables: Sequence[int]) -> "Runnable":
        """The program for these values of its symbolic sizes."""
        return self


class Backend(ABC):
    """Code generation for one kind of device. Methods add launches to a program; a write may be a read."""

    name: str
    dtypes: Collection[DType]
    """The element types that all its kernels take. All arithmetic is in float32."""
    movable_dtypes: Container[DType]
    """Those that `copy` takes."""
    has_epilogues: bool
    rounds_in_registers = False
    """Whether its formulas have the functions `as_float16` and `as_bfloat16`."""
    has_loops = False
    """Whether its programs can repeat launches, and take symbolic sizes."""

    @property
    def loop_dtypes(self) -> Container[DType]:
        """The element types that `loop`, `gemm` and `recur` take."""
        return self.dtypes

    def builder(self, slots: int, stable: int = 0) -> ProgramBuilder:
        return ProgramBuilder(self, slots, stable)

    @abstractmethod
    def link(self, builder: ProgramBuilder, reuse_buffers: bool = True) -> Runnable: ...

    @abstractmethod
    def allocate(self, type: ArrayType, briefly: bool = False) -> Array:
        """An uninitialized array on the active device. One needed `briefly` may take a larger block."""

    @abstractmethod
    def upload(self, values: Array) -> Array: ...

    @abstractmethod
    def loop(
        self,
        program: ProgramBuilder,
        formula: Formula,
        domain: Shape,
        reads: Sequence[View],
        writes: Sequence[View],
        totals: Sequence[Address] = (),
    ) -> None:
        """Evaluate `formula` over `domain`, to which every operand broadcasts.

        Its results go to `writes`. Any further ones are summed over all axes but the last, into `totals`.
        """

    @abstractmethod
    def gemm(
        self,
        program: ProgramBuilder,
        a: View,
        b: Matrix,
        formula: Formula,
        reads: Sequence[View],
        writes: Sequence[View],
    ) -> None:
        """GEMM with an epilogue: `writes = formula(*gates of a @ b, *reads)`."""

    def recur(self, program: ProgramBuilder, steps: Sequence[RecurrentStep], reverse: bool) -> None:
        """Every step in turn, at each time: from the first to the last, or in `reverse`."""
        for number, factor, reads, writes in unroll(program, steps, reverse):
            self.gemm(program, factor, steps[number].weights, steps[number].formula, reads, writes)

    @abstractmethod
    def windows(
        self,
        program: ProgramBuilder,
        combine: Combine,
        image: View,
        geometry: Geometry,
        epilogue: "Epilogue",
        weights: Address | None = None,
        transposed: bool = False,
    ) -> None:
        """Combine each window of `image`, or with `transposed` all the windows that each pixel lies in.

        Channels do not mix. `weights` is a (taps, channels) matrix.
        """

    @abstractmethod
    def route_to_maxima(
        self, program: ProgramBuilder, image: View, grad: View, out: View, geometry: Geometry
    ) -> None:
        """The max-pooling gradient: zeros, with each window's gradient added at its first maximum."""

    def copy(self, program: ProgramBuilder, source: View, destination: View) -> None:
        self.loop(program, _IDENTITY, destination.shape, [source], [destination])

    def fill(self, program: ProgramBuilder, value: float, destination: View) -> None:
        self.loop(program, record(lambda m: value, inputs=0), destination.shape, [], [destination])


BACKENDS: dict[str, Backend] = {}


def backend_for(ctx: Context) -> Backend:
    return BACKENDS["cpu" if ctx.is_host else "gpu"]
