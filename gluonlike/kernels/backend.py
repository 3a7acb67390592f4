"""The back-end interface: the loops, GEMM and window kernels that each kind of device implements."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from gluonlike.core.context import Context
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType, DType, Shape
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.expression import Formula, record
from gluonlike.kernels.geometry import Geometry
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.view import View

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

    def at(self, time: int) -> tuple[View, list[View], list[View]]:
        """The GEMM's left operand, which may have no columns, and the epilogue's reads and writes."""
        exists = 0 <= time + self.lag < self.factor.shape[0]
        factor = self.factor.at(time + self.lag) if exists else self.factor.at(0).narrow(1, 0, 0)
        reads, writes = (
            [a.at(time) if len(a.shape) == 3 else a for a in arrays] for arrays in (self.reads, self.writes)
        )
        return factor, reads, writes


class Runnable(Protocol):
    def run(self, arrays: list[Array], tensors: Sequence[Tensor] = ()) -> None: ...


class Backend(ABC):
    """Code generation for one kind of device. Methods add launches to a program; a write may be a read."""

    name: str
    dtypes: Collection[DType]
    """The element types that it generates code for. All arithmetic is in float32."""
    movable_dtypes: Collection[DType]
    """Those that `copy` takes."""
    has_epilogues: bool

    def builder(self, slots: int, stable: int = 0) -> ProgramBuilder:
        return ProgramBuilder(self, slots, stable)

    @abstractmethod
    def link(self, builder: ProgramBuilder, reuse_buffers: bool = True) -> Runnable: ...

    @abstractmethod
    def allocate(self, type: ArrayType) -> Array:
        """An uninitialized array on the active device."""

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

    def recur(self, program: ProgramBuilder, steps: Sequence[RecurrentStep], times: range) -> None:
        """Run a recurrence: every step in turn, at each of `times`."""
        for time in times:
            for step in steps:
                factor, reads, writes = step.at(time)
                self.gemm(program, factor, step.weights, step.formula, reads, writes)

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
