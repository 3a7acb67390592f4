"""Convolution and its gradients: by cuDNN, or as im2col and a GEMM over chunks of windows."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import get_args

from gluonlike.core.types import FLOAT16, FLOAT32
from gluonlike.errors import LibraryError
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cuda import cudnn, cudnn_api
from gluonlike.kernels.cuda.fast_paths import Case, fast_path
from gluonlike.kernels.cuda.matrix import launch_matmul
from gluonlike.kernels.cuda.source import block, unravel
from gluonlike.kernels.cuda.windows import WindowKernel
from gluonlike.kernels.geometry import Geometry, as_image
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import PLAIN, WITH_ADDEND, Epilogue, ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.convolution import Convolve, ConvolveDataGradient, ConvolveWeightGradient, Sliding

WORKSPACE_BYTES = 1 << 28
_WINDOWS_PER_THREAD = 256

_TRANSPOSE = 0, 2, 1


class Convolution:
    """The three operands of a convolution, as batches of matrices with one per group."""

    def __init__(
        self, program: ProgramBuilder, op: Sliding, image: View, weights: View, result: View
    ) -> None:
        self.program, self.groups = program, op.groups
        self.image, self.result = as_image(image), as_image(result)
        self.geometry = Geometry.of(weights.type.shape[2:], op.stride, op.pad, op.dilate)
        all_filters, self.channels = weights.type.shape[:2]
        self.filters, self.taps = all_filters // op.groups, math.prod(self.geometry.kernel)
        self.windows, self.depth = math.prod(self.result.shape[:4]), self.taps * self.channels
        self.is_depthwise = self.channels == self.filters == 1
        self.dtype = image.type.dtype
        stored = weights.reshape(op.groups, self.filters, self.channels, self.taps)
        self.weights = stored.permute((3, 0, 1, 2) if self.is_depthwise else (0, 1, 3, 2))
        """In the order that is worked in: channels last, so that neighbouring threads read neighbours."""
        self.is_in_order = self.taps == 1 or (self.channels == 1 and not self.is_depthwise)
        self.problem = cudnn.Problem.of(op, image.type, weights.type, result.type)

    def reordered_weights(self) -> Address:
        """In prediction they are cached until the parameter changes."""
        stored = self.weights
        if self.is_in_order:
            return stored.address

        def reorder(program: ProgramBuilder, source: Address, target: Address) -> None:
            source, target = (address._replace(dtype=self.dtype) for address in (source, target))
            program.backend.copy(program, stored._replace(address=source), View.of(target, stored.type))

        key, floats = ("reordered", stored.type, stored.strides), ceil_div(stored.type.nbytes, 4)
        return self.program.derive(stored.address, key, floats, reorder)._replace(dtype=self.dtype)

    def weight_matrices(self, address: Address) -> View:
        return View.contiguous(address, self.groups, self.filters, self.depth)

    def runs(self) -> Iterator[tuple[int, View, View]]:
        """For each run: its first window, its workspace (groups, windows, depth), and its results."""
        most = max(1, WORKSPACE_BYTES // (self.groups * self.depth * self.dtype.itemsize))
        results = View.contiguous(self.result.address, self.windows, self.groups, self.filters).permute(
            (1, 0, 2)
        )
        for first in range(0, self.windows, most):
            shape = self.groups, min(most, self.windows - first), self.depth
            workspace = View.contiguous(self.program.scratch(math.prod(shape), self.dtype), *shape)
            yield first, workspace, results.narrow(1, first, shape[1])

    def kernel(self, name: str, first: int, workspace: View) -> WindowKernel:
        kernel = WindowKernel(name, self.geometry, self.image, self.result)
        kernel.pointer("image", self.image.address)
        kernel.pointer("workspace", workspace.address)
        kernel.integers(first=first, length=workspace.shape[1], taps=self.taps, per_group=self.channels)
        return kernel

    def gather(self, first: int, workspace: View) -> None:
        kernel = self.kernel("gather_windows", first, workspace)
        body = (
            unravel("i", ["group", "window", "tap", "channel"], ["length", "taps", "per_group"]),
            "const Index c = group * per_group + channel;",
            kernel.find("w", "first + window", with_channel=False),
            kernel.FIND_TAP,
            kernel.FIND_PIXEL,
            f"put(workspace + i, {kernel.IS_INSIDE} ? get({kernel.element('p', 'image')}) : 0.0f);",
        )
        kernel.launch_for_each(self.program, math.prod(workspace.shape), "\n".join(body))

    def scatter(self, first: int, workspace: View) -> None:
        """col2im: add the workspace to the images that its windows lie on."""
        per_image, size = self.windows // self.image.shape[0], math.prod(self.image.shape[1:])
        start, end = first // per_image * size, ceil_div(first + workspace.shape[1], per_image) * size
        kernel = self.kernel("scatter_windows", first, workspace)
        kernel.integer("start", start)
        entry = f"((c / per_group * length + window) * taps + {kernel.TAP}) * per_group + c % per_group"
        body = (
            kernel.find("p", "start + i"),
            "float total = get(image + start + i);",
            kernel.over_windows(
                f"const Index window = {kernel.number_of('w')} - first;",
                f"if (window >= 0 && window < length) total += get(workspace + {entry});",
            ),
            "put(image + start + i, total);",
        )
        kernel.launch_for_each(self.program, end - start, "\n".join(body))

    def slide(self, source: View, target: View, transposed: bool) -> None:
        epilogue = Epilogue(PLAIN, [], [target], target.shape)
        self.program.backend.windows(
            self.program, "dot", source, self.geometry, epilogue, self.reordered_weights(), transposed
        )

    def correlate(self, total: Address) -> None:
        """The gradient of depthwise weights, as (taps, channels)."""
        shape = ceil_div(self.windows, _WINDOWS_PER_THREAD), self.taps * self.groups
        parts = View.contiguous(self.program.scratch(math.prod(shape)), *shape)
        kernel = WindowKernel("correlate", self.geometry, self.image, self.result)
        for name, array in ("image", self.image), ("grad", self.result), ("parts", parts):
            kernel.pointer(name, array.address)
        kernel.integers(taps=self.taps, total_windows=self.windows, length=_WINDOWS_PER_THREAD)
        body = (
            unravel("i", ["part", "tap", "c"], ["taps", "channels"]),
            kernel.FIND_TAP,
            "float total = 0;",
            "const Index end = min(total_windows, (part + 1) * length);",
            block(
                "for (Index window = part * length; window < end; window++)",
                kernel.find("w", "window", with_channel=False),
                kernel.FIND_PIXEL,
                f"const float pixel = {kernel.IS_INSIDE} ? get({kernel.element('p', 'image')}) : 0.0f;",
                "total += pixel * get(grad + window * channels + c);",
            ),
            "put(parts + i, total);",
        )
        kernel.launch_for_each(self.program, math.prod(shape), "\n".join(body))
        self.program.backend.loop(self.program, PLAIN, shape, [parts], [], [total])

    def restore_order(self, gradient: Address) -> None:
        self.program.backend.copy(self.program, View.contiguous(gradient, *self.weights.shape), self.weights)

    def by_own_kernels(self, role: cudnn.Role) -> None:
        {"forward": self._forward, "data": self._data_gradient, "weights": self._weight_gradient}[role]()

    def by_cudnn(self, role: cudnn.Role, plan: cudnn.Plan) -> None:
        if role != "weights":
            weights = self.reordered_weights()
        elif self.is_in_order:
            weights = self.weights.address
        else:
            weights = self.program.scratch(self.weights.type.size, self.dtype)
        plan.launch(self.program, self.image.address, weights, self.result.address)
        if role == "weights" and not self.is_in_order:
            self.restore_order(weights)

    def launch(self, role: cudnn.Role) -> None:
        uses_cudnn = not self.is_depthwise and CUDNN.is_on()
        if uses_cudnn and (plan := cudnn.plan_for(role, self.problem)):
            self.by_cudnn(role, plan)
        else:
            self.by_own_kernels(role)

    def _forward(self) -> None:
        if self.is_depthwise:
            self.slide(self.image, self.result, transposed=False)
            return
        weights = self.weight_matrices(self.reordered_weights())
        for first, workspace, results in self.runs():
            self.gather(first, workspace)
            launch_matmul(self.program, workspace, weights.permute(_TRANSPOSE), results)

    def _data_gradient(self) -> None:
        if self.is_depthwise:
            self.slide(self.result, self.image, transposed=True)
            return
        weights = self.weight_matrices(self.reordered_weights())
        self.program.backend.fill(self.program, 0, self.image)
        for first, workspace, results in self.runs():
            launch_matmul(self.program, results, weights, workspace)
            self.scatter(first, workspace)

    def _weight_gradient(self) -> None:
        program, size = self.program, self.weights.type.size
        total = self.weight_matrices(program.scratch(size))
        if self.is_depthwise:
            self.correlate(total.address)
        else:
            part = self.weight_matrices(program.scratch(size, self.dtype))
            for first, workspace, results in self.runs():
                self.gather(first, workspace)
                launch_matmul(program, results.permute(_TRANSPOSE), workspace, part)
                formula, reads = (WITH_ADDEND, [part, total]) if first else (PLAIN, [part])
                program.backend.loop(program, formula, total.shape, reads, [total])
        self.restore_order(total.address)


@fast_path("cudnn", requires=cudnn_api.LIBRARY.version)
def CUDNN(case: Case, fast: bool) -> None:
    op = Convolve(stride=(2, 1), dilate=(1, 1), pad=(1, 0), groups=1)
    shapes = {"data": (2, 7, 6, 8), "weights": (16, 8, 3, 2), "forward": (2, 4, 5, 16)}
    for dtype, role in itertools.product((FLOAT32, FLOAT16), get_args(cudnn.Role)):
        views = [
            (case.result if name == role else case.random)(*s, dtype=dtype) for name, s in shapes.items()
        ]
        convolution = Convolution(case.program, op, *views)
        if not fast:
            convolution.by_own_kernels(role)
        elif plan := cudnn.plan_for(role, convolution.problem):
            convolution.by_cudnn(role, plan)
        else:
            raise LibraryError(f"cuDNN offers no exact and repeatable engine for {dtype} ({role}).")


@implements(Convolve, on="gpu")
def bind_convolution(
    program: ProgramBuilder, op: Convolve, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    Convolution(program, op, inputs[0], inputs[1], outputs[0]).launch("forward")


@implements(ConvolveDataGradient, on="gpu")
def bind_transposed_convolution(
    program: ProgramBuilder, op: ConvolveDataGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    Convolution(program, op, outputs[0], inputs[1], inputs[0]).launch("data")


@implements(ConvolveWeightGradient, on="gpu")
def bind_weight_gradient(
    program: ProgramBuilder, op: ConvolveWeightGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    Convolution(program, op, inputs[0], outputs[0], inputs[1]).launch("weights")
