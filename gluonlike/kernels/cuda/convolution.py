"""Convolution as im2col and a cuBLAS GEMM, in chunks of windows that fit a bounded workspace."""

import math
from collections.abc import Iterator, Sequence

from gluonlike.kernels.buffers import Address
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

    def reordered_weights(self) -> Address:
        copy = View.contiguous(
            self.program.scratch(math.prod(self.weights.shape), self.dtype), *self.weights.shape
        )
        self.program.backend.copy(self.program, self.weights, copy)
        return copy.address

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


@implements(Convolve, on="gpu")
def bind_convolution(
    program: ProgramBuilder, op: Convolve, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    convolution = Convolution(program, op, inputs[0], inputs[1], outputs[0])
    if convolution.is_depthwise:
        convolution.slide(convolution.image, convolution.result, transposed=False)
        return
    weights = convolution.weight_matrices(convolution.reordered_weights())
    for first, workspace, results in convolution.runs():
        convolution.gather(first, workspace)
        launch_matmul(program, workspace, weights.permute(_TRANSPOSE), results)


@implements(ConvolveDataGradient, on="gpu")
def bind_transposed_convolution(
    program: ProgramBuilder, op: ConvolveDataGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    convolution = Convolution(program, op, outputs[0], inputs[1], inputs[0])
    if convolution.is_depthwise:
        convolution.slide(convolution.result, convolution.image, transposed=True)
        return
    weights = convolution.weight_matrices(convolution.reordered_weights())
    program.backend.fill(program, 0, convolution.image)
    for first, workspace, results in convolution.runs():
        launch_matmul(program, results, weights, workspace)
        convolution.scatter(first, workspace)


@implements(ConvolveWeightGradient, on="gpu")
def bind_weight_gradient(
    program: ProgramBuilder, op: ConvolveWeightGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    convolution, size = Convolution(program, op, inputs[0], outputs[0], inputs[1]), outputs[0].type.size
    total = convolution.weight_matrices(program.scratch(size))
    if convolution.is_depthwise:
        convolution.correlate(total.address)
    else:
        part = convolution.weight_matrices(program.scratch(size, convolution.dtype))
        for first, workspace, results in convolution.runs():
            convolution.gather(first, workspace)
            launch_matmul(program, results.permute(_TRANSPOSE), workspace, part)
            formula, reads = (WITH_ADDEND, [part, total]) if first else (PLAIN, [part])
            program.backend.loop(program, formula, total.shape, reads, [total])
    program.backend.copy(
        program, View.contiguous(total.address, *convolution.weights.shape), convolution.weights
    )
