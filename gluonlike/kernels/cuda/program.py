"""Running a program on the active GPU. Launches are queued in order, and nothing waits for them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType, DType
from gluonlike.kernels.backend import Runnable
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cuda.device import cupy as cupy
from gluonlike.kernels.cuda.launches import KernelLaunch, Launcher
from gluonlike.kernels.program import BYTE, Argument, Launch, Layout, ProgramBuilder
from gluonlike.kernels.view import View
from gluonlike.support.locks import cached_property


class DeviceProgram(Runnable):
    def __init__(self, builder: ProgramBuilder, reuse_buffers: bool) -> None:
        layout = Layout(builder, reuse_buffers)
        self.arena = layout.arena
        self._host_constants = [values for _, values in builder.constants]
        self._bases: dict[tuple[int, DType], int] = {}
        self._launches, self._layout = builder.launches, layout

    def run(self, arrays: list[Array], tensors: Sequence[Tensor] = ()) -> None:
        steps = self._steps
        arrays += self._constants
        if self.arena:
            arrays.append(cupy().empty(max(self.arena.size, 8), BYTE))
        bases = [arrays[slot].reshape(-1).view(dtype) for slot, dtype in self._bases]
        for launch, arguments, base_at in steps:
            arguments = arguments.copy()
            for position, base in base_at:
                arguments[position] = bases[base]
            launch(*arguments)

    @cached_property
    def _steps(self) -> list[tuple[Launcher, list[Any], list[tuple[int, int]]]]:
        return [self._prepare(step, self._layout) for step in self._launches]

    @cached_property
    def _constants(self) -> list[Array]:
        return [cupy().asarray(values) for values in self._host_constants]

    def _prepare(self, step: Launch, layout: Layout) -> tuple[Launcher, list[Any], list[tuple[int, int]]]:
        launch: Launcher = step.kernel.load() if isinstance(step.kernel, KernelLaunch) else step.kernel
        given: Sequence[Argument] = step.arguments
        if step.host:
            launch = _with_views(step.host.function, [view.type for view in step.host.operands])
            given = [view.address for view in step.host.operands]
        arguments: list[Any] = []
        base_at = []
        for argument in given:
            if isinstance(argument, Address):
                slot, offset = layout.locate(argument)
                base_at.append(
                    (len(arguments), self._bases.setdefault((slot, argument.dtype), len(self._bases)))
                )
                arguments += None, np.int64(offset // argument.dtype.itemsize)
            else:
                with np.errstate(over="ignore"):
                    arguments.append(
                        np.float32(argument) if isinstance(argument, float) else np.int64(argument)
                    )
        return launch, arguments, base_at


def _with_views(function: Callable[..., object], types: Sequence[ArrayType]) -> Launcher:
    def launch(*places: Any) -> None:
        operands = zip(places[::2], map(int, places[1::2]), types, strict=True)
        function(*(base[offset : offset + type.size].reshape(type.shape) for base, offset, type in operands))

    return launch


def call_on_strided(program: ProgramBuilder, function: Callable[..., object], *arrays: View) -> None:
    """Add a call of `function` with a CuPy view of each array."""

    def launch(*places: Any) -> None:
        as_strided = cupy().lib.stride_tricks.as_strided
        views = (
            as_strided(
                base[int(offset) :], array.shape, tuple(stride * base.itemsize for stride in array.strides)
            )
            for base, offset, array in zip(places[::2], places[1::2], arrays, strict=True)
        )
        function(*views)

    program.launch(launch, *(array.address for array in arrays))
