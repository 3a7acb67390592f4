"""float16 and bfloat16 for the kernels that are written for float32: they run on widened copies."""

import math
from collections.abc import Sequence

from gluonlike.core.context import Context, cpu
from gluonlike.core.dispatch import KERNELS, Runner, find_kernel
from gluonlike.core.op import Op
from gluonlike.core.types import FLOAT32, ArrayType, is_half
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.common.elementwise import launch_cast
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import Binding
from gluonlike.kernels.view import View


def widened(program: ProgramBuilder, array: View) -> View:
    """A contiguous float32 copy of a 16-bit array. Any other is returned as it is."""
    if not is_half(array.address.dtype):
        return array
    copy = View.contiguous(program.scratch(size := math.prod(array.shape)), *array.shape)
    if size:
        launch_cast(program, array, copy)
    return copy


def _in_float32(op: Op, types: Sequence[ArrayType]) -> tuple[Op, Binding] | None:
    """The operator and the kernel for widened copies of these inputs, if any is 16-bit."""
    half = next((type.dtype for type in types if is_half(type.dtype)), None)
    if half is None or (wide := op.widened(half)) is None:
        return None
    kernel = find_kernel(
        wide, [type._replace(dtype=FLOAT32) if is_half(type.dtype) else type for type in types], cpu()
    )
    return (wide, kernel) if isinstance(kernel, Binding) else None


def _has_float32_kernel(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    return _in_float32(op, types) is not None


def _bind(program: ProgramBuilder, op: Op, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    found = _in_float32(op, [array.type for array in inputs])
    assert found is not None
    (op, kernel), inputs = found, [widened(program, array) for array in inputs]
    results = [
        out if out.type == type else View.of(program.scratch(type.size, type.dtype), type)
        for out, type in zip(outputs, op.result_types([array.type for array in inputs]), strict=True)
    ]
    kernel.bind(program, op, inputs, results)
    for result, out in zip(results, outputs, strict=True):
        if result is not out:
            program.backend.copy(program, result, out)


class _Widening(Binding):
    def runner(self, op: Op, types: Sequence[ArrayType], ctx: Context) -> Runner | None:
        found = _in_float32(op, types)
        assert found is not None
        return Binding(self.name, self.bind, self.on, self.when, found[1].eager_from).runner(op, types, ctx)


# Under the base class, it is the last that is asked.
KERNELS[Op].append(_Widening("widened", _bind, "cpu", _has_float32_kernel, eager_from=0))
