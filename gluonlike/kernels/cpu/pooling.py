"""Kernels for pooling and its gradients."""

from collections.abc import Sequence

from gluonlike.kernels.cpu.binding import implements
from gluonlike.kernels.cpu.geometry import Geometry, as_image
from gluonlike.kernels.cpu.producers import Epilogue, produces
from gluonlike.kernels.cpu.rows import launch_fill
from gluonlike.kernels.cpu.strided import Strided
from gluonlike.kernels.cpu.windows import Combine, launch_routing, launch_windows
from gluonlike.kernels.jit.program import Located, ProgramBuilder
from gluonlike.ops.pooling_primitives import MaxPool, MaxPoolGradient, SumPool, SumPoolGradient

_EAGER_FROM = 1 << 10


@produces(MaxPool, _EAGER_FROM)
@produces(SumPool, _EAGER_FROM)
def launch_pooling(
    program: ProgramBuilder, op: MaxPool | SumPool, inputs: Sequence[Located], epilogue: Epilogue
) -> None:
    combine: Combine = "max" if isinstance(op, MaxPool) else "sum"
    launch_windows(program, combine, as_image(inputs[0]), Geometry.of(op.kernel, op.stride, op.pad), epilogue)


@produces(SumPoolGradient, _EAGER_FROM)
def launch_sum_pool_gradient(
    program: ProgramBuilder, op: SumPoolGradient, inputs: Sequence[Located], epilogue: Epilogue
) -> None:
    geometry = Geometry.of(op.kernel, op.stride, op.pad)
    launch_windows(program, "sum", as_image(inputs[0]), geometry, epilogue, transposed=True)


@implements(MaxPoolGradient, eager_from=_EAGER_FROM)
def bind_max_pool_gradient(
    program: ProgramBuilder, op: MaxPoolGradient, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    image, grad = map(as_image, inputs)
    geometry = Geometry.of(op.kernel, op.stride, op.pad)
    launch_fill(program, 0, Strided.of(outputs[0]))
    launch_routing(program, image, grad, as_image(outputs[0]), geometry.windows(grad), geometry.kernel)
