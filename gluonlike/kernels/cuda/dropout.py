"""The dropout kernel. It generates the same mask as the reference."""

from collections.abc import Sequence

from gluonlike.kernels.cuda.source import CudaKernel
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.dropout import SeededDropout, random_bits


class _Unsigned:
    """A C variable. Arithmetic on it appends the statements that do the same."""

    def __init__(self, statements: list[str], value: str) -> None:
        self._statements, self.name = statements, f"bits{len(statements)}"
        statements.append(f"const unsigned {self.name} = {value};")

    def __xor__(self, other: "_Unsigned") -> "_Unsigned":
        return _Unsigned(self._statements, f"{self.name} ^ {other.name}")

    def __rshift__(self, count: int) -> "_Unsigned":
        return _Unsigned(self._statements, f"{self.name} >> {count}")

    def __mul__(self, factor: int) -> "_Unsigned":
        return _Unsigned(self._statements, f"{self.name} * {factor}u")


@implements(SeededDropout, on="gpu", when=lambda op, types, backend: types[0].dtype in backend.dtypes)
def bind_dropout(
    program: ProgramBuilder, op: SeededDropout, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    kernel = CudaKernel("drop")
    for name, array in zip(("data", "seed", "out"), (*inputs, *outputs), strict=True):
        kernel.pointer(name, array.address)
    kernel.integer("threshold", op.threshold)
    kernel.number("scale", op.scale)
    body: list[str] = []
    bits = (
        random_bits(*(_Unsigned(body, f"(unsigned)({value})") for value in ("i", "*seed", "*seed >> 32")))
        >> 8
    )
    body.append(f"put(out + i, get(data + i) * ({bits.name} >= threshold ? scale : 0.0f));")
    kernel.launch_for_each(program, outputs[0].type.size, "\n".join(body))
