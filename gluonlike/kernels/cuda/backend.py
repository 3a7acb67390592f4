"""The back end for NVIDIA GPUs."""

from collections.abc import Sequence

from gluonlike.core.types import FLOAT16, FLOAT32, UINT8, Array, ArrayType
from gluonlike.kernels.backend import BACKENDS, Backend, Matrix, RecurrentStep
from gluonlike.kernels.cuda import persistent
from gluonlike.kernels.cuda.device import cupy
from gluonlike.kernels.cuda.loops import launch_loop
from gluonlike.kernels.cuda.matrix import launch_matmul
from gluonlike.kernels.cuda.program import DeviceProgram
from gluonlike.kernels.cuda.windows import launch_routing, launch_windows
from gluonlike.kernels.expression import Formula
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.view import View


class CudaBackend(Backend):
    name = "gpu"
    dtypes = FLOAT32, FLOAT16
    movable_dtypes = *dtypes, UINT8
    has_epilogues = False

    loop = staticmethod(launch_loop)
    windows = staticmethod(launch_windows)
    route_to_maxima = staticmethod(launch_routing)

    def link(self, builder: ProgramBuilder, reuse_buffers: bool = True) -> DeviceProgram:
        return DeviceProgram(builder, reuse_buffers)

    def allocate(self, type: ArrayType, briefly: bool = False) -> Array:
        return cupy().empty(*type)

    def upload(self, values: Array) -> Array:
        return cupy().asarray(values)

    def gemm(
        self,
        program: ProgramBuilder,
        a: View,
        b: Matrix,
        formula: Formula,
        reads: Sequence[View],
        writes: Sequence[View],
    ) -> None:
        """One cuBLAS call, and one kernel for the epilogue."""
        (rows, depth), width = a.shape, b.gates * b.columns
        sums = View.contiguous(program.scratch(rows * width, a.address.dtype), rows, width)
        if depth:
            launch_matmul(
                program,
                a,
                View(b.address, (depth, width), (1, depth) if b.transposed else (width, 1)),
                sums,
            )
        else:
            self.fill(program, 0, sums)
        launch_loop(program, formula, (rows, b.columns), [*sums.split(b.gates), *reads], writes)

    def recur(self, program: ProgramBuilder, steps: Sequence[RecurrentStep], reverse: bool) -> None:
        """In one launch, unless there is a projection or the weights exceed the GPU's registers."""
        if len(steps) == 1 and persistent.PERSISTENT.is_on():
            limits = persistent.gpu_limits()
            if tiling := persistent.choose_tiling(steps[0].weights, limits):
                persistent.launch_persistent(program, steps[0], reverse, tiling, limits)
                return
        super().recur(program, steps, reverse)


BACKENDS["gpu"] = CudaBackend()
