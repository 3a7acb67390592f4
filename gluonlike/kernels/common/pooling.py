"""Kernels for pooling and its gradients."""

from collections.abc import Sequence

from gluonlike.kernels.backend import Combine
from gluonlike.kernels.geometry import Geometry, as_image
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import Epilogue, implements, produces
from gluonlike.kernels.view import View
from gluonlike.ops.nn.pooling import MaxPool, MaxPoolGradient, SumPool, SumPoolGradient, Windowed
from gluonlike.ops.quantized.primitives import MaxPoolInt8

_EAGER_FROM = 1 << 10


@produces(MaxPool, "all", _EAGER_FROM)
@produces(SumPool, "all", _EAGER_FROM)
def launch_pooling(program: ProgramBuilder, op: Windowed, inputs: Sequence[View], epilogue: Epilogue) -> None:
    combine: Combine = "sum" if isinstance(op, SumPool) else "max"
    program.backend.windows(
        program, combine, as_image(inputs[0]), Geometry.of(op.kernel, op.stride, op.pad), epilogue
    )


produces(MaxPoolInt8, "all", _EAGER_FROM, when=lambda op, types, backend: True)(launch_pooling)


@produces(SumPoolGradient, "all", _EAGER_FROM)
def launch_sum_pool_gradient(
    program: ProgramBuilder, op: SumPoolGradient, inputs: Sequence[View], epilogue: Epilogue
) -> None:
    geometry = Geometry.of(op.kernel, op.stride, op.pad)
    program.backend.windows(program, "sum", as_image(inputs[0]), geometry, epilogue, transposed=True)


@implements(MaxPoolGradient, on="all", eager_from=_EAGER_FROM)
def bind_max_pool_gradient(
    program: ProgramBuilder, op: MaxPoolGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    image, grad = map(as_image, inputs)
    geometry = Geometry.of(op.kernel, op.stride, op.pad)
    program.backend.route_to_maxima(program, image, grad, as_image(outputs[0]), geometry)
