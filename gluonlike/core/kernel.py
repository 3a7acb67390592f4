"""How faster implementations claim operators."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

from gluonlike.core.context import Context
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType

if TYPE_CHECKING:
    from gluonlike.core.op import Op

Runner: TypeAlias = Callable[[Sequence[Tensor]], Sequence[Array]]


class Kernel(Protocol):
    name: str

    def accepts(self, op: "Op", types: Sequence[ArrayType], ctx: Context) -> bool: ...

    def runner(self, op: "Op", types: Sequence[ArrayType], ctx: Context) -> Runner | None:
        """A function for eager calls, or None if so little work is done sooner by the reference."""


KERNELS: defaultdict[type, list[Kernel]] = defaultdict(list)
"""By operator class. A kernel also serves the subclasses."""


def find_kernel(op: "Op", types: Sequence[ArrayType], ctx: Context) -> Kernel | None:
    if state.use_kernels:
        for op_class in type(op).__mro__:
            for kernel in KERNELS.get(op_class, ()):
                if kernel.accepts(op, types, ctx):
                    return kernel
    return None
