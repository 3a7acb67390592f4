"""Heavy operators whose kernels end in an epilogue, and so can take a fused loop with them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from gluonlike.core.op import Op
from gluonlike.core.types import Shape
from gluonlike.kernels.binding import Devices, Predicate, all_generated, implements
from gluonlike.kernels.expression import Formula, record
from gluonlike.kernels.geometry import as_image
from gluonlike.kernels.jit.program import ProgramBuilder
from gluonlike.kernels.strided import View, merge_axes

PLAIN = record(lambda m, result: result, inputs=1)
WITH_ADDEND = record(lambda m, result, addend: result + addend, inputs=2)


class Epilogue(NamedTuple):
    """`writes = formula(*gates of the operator's result, *reads)`, over `domain`."""

    formula: Formula
    reads: Sequence[View]
    writes: Sequence[View]
    domain: Shape

    def matrices(self) -> tuple[list[View], list[View]]:
        """The reads and the writes, with all axes but the last as one."""
        reads, writes = (
            [as_matrix(array, self.domain) for array in arrays] for arrays in (self.reads, self.writes)
        )
        return reads, writes

    def images(self) -> list[View]:
        """The reads and then the writes, as images of the whole domain."""
        return [as_image(array, self.domain) for array in (*self.reads, *self.writes)]


def collapses(array: View, domain: Shape) -> bool:
    return len(merge_axes(domain, [array], keep_last=True)[0]) == 2


def as_matrix(array: View, domain: Shape) -> View:
    (_, columns), (strides,) = merge_axes(domain, [array], keep_last=True)
    return View(array.address, (math.prod(domain[:-1]), columns), strides)


Launch: TypeAlias = Callable[[ProgramBuilder, Any, Sequence[View], Epilogue], None]

PRODUCERS: dict[type[Op], Launch] = {}
"""Those that take fused loops, which only the host's do."""


def produces(
    operator: type[Op], on: Devices, eager_from: int, when: Predicate = all_generated
) -> Callable[[Launch], Launch]:
    """Register `launch(program, op, inputs, epilogue)` as the operator's kernel, alone and fused."""

    def register(launch: Launch) -> Launch:
        def bind(program: ProgramBuilder, op: Op, inputs: Sequence[View], outputs: Sequence[View]) -> None:
            launch(program, op, inputs, Epilogue(PLAIN, [], [outputs[0]], outputs[0].type.shape))

        bind.__name__ = launch.__name__.removeprefix("launch_")
        implements(operator, on=on, when=when, eager_from=eager_from)(bind)
        if on != "gpu":
            PRODUCERS[operator] = launch
        return launch

    return register
