"""Running a program on the current GPU. Launches are queued in order, and nothing waits for them."""

import functools
from typing import Any, NoReturn

import numpy as np

from gluonlike.core.types import Array
from gluonlike.kernels.backend import Runnable
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cuda.device import cupy
from gluonlike.kernels.cuda.fast_paths import Case, fast_path
from gluonlike.kernels.cuda.launches import CupyCall
from gluonlike.kernels.cuda.replay import FEWEST_LAUNCHES, Place, Replayer, Step, Steps
from gluonlike.kernels.cuda.source import CudaKernel
from gluonlike.kernels.program import BYTE, Launch, Layout, ProgramBuilder
from gluonlike.support.locks import cached_property


class DeviceProgram(Runnable):
    """It belongs to the GPU of its first run. Any thread may run it at any time."""

    def __init__(self, builder: ProgramBuilder, reuse_buffers: bool) -> None:
        self._layout, self._launches = Layout(builder, reuse_buffers), builder.launches
        self.arena = self._layout.arena
        self._host_constants = [values for _, values in builder.constants]

    def run(self, arrays: list[Array]) -> None:
        runner = self._runner
        arrays += self._constants
        if self.arena:
            arrays.append(cupy().empty(max(self.arena.size, 8), BYTE))
        runner.run(arrays)

    @cached_property
    def _constants(self) -> list[Array]:
        return [cupy().asarray(values) for values in self._host_constants]

    @cached_property
    def _runner(self) -> Steps | Replayer:
        return self._runner_for([self._load(launch) for launch in self._launches])

    def _runner_for(self, steps: list[Step]) -> Steps | Replayer:
        return Replayer(steps) if len(steps) >= FEWEST_LAUNCHES and GRAPHS.is_on() else Steps(steps)

    def _load(self, launch: Launch) -> Step:
        record, given = launch.kernel, launch.arguments
        if launch.host:
            record, given = CupyCall(*launch.host), [view.address for view in launch.host.operands]
        arguments: list[Any] = []
        places = []
        for argument in given:
            if isinstance(argument, Address):
                slot, offset = self._layout.locate(argument)
                places.append(Place(len(arguments), slot, offset, argument.dtype))
                arguments += None, np.int64(offset // argument.dtype.itemsize)
            else:
                with np.errstate(over="ignore"):
                    arguments.append((np.float32 if isinstance(argument, float) else np.int64)(argument))
        return Step(record, record.load(), arguments, places)


class _TrialProgram(DeviceProgram):
    def __init__(self, builder: ProgramBuilder, replays: bool) -> None:
        super().__init__(builder, reuse_buffers=True)
        self._replays = replays

    def _runner_for(self, steps: list[Step]) -> Steps | Replayer:
        return Replayer(steps, on_failure=_fail) if self._replays else Steps(steps)


def _fail(error: Exception) -> NoReturn:
    raise error


@fast_path("graphs", tolerance=0)
def GRAPHS(case: Case, fast: bool) -> None:
    """Each launch needs all of the one before. No other fast path takes part, since theirs use this one."""
    case.link = functools.partial(_TrialProgram, replays=fast)
    source = case.random(1000)
    for _ in range(FEWEST_LAUNCHES):
        kernel, target = CudaKernel("mirror"), case.result(*source.shape)
        kernel.pointer("source", source.address)
        kernel.pointer("target", target.address)
        kernel.launch_for_each(case.program, target.type.size, "target[i] = source[count - 1 - i] + i;")
        source = target
