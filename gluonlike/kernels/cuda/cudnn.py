"""Convolution by cuDNN: describing a problem, choosing an engine for it, and running that."""

import functools
import math
from collections.abc import Iterator, Sequence
from ctypes import byref, c_void_p
from typing import Any, Literal, NamedTuple

from gluonlike.core.types import FLOAT16, FLOAT32, ArrayType, DType, Shape
from gluonlike.errors import LibraryError
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cuda import cudnn_api as api
from gluonlike.kernels.cuda.cudnn_api import LIBRARY, Descriptor, Kind, Note
from gluonlike.kernels.cuda.device import allows_tf32, per_gpu, queue_lock
from gluonlike.kernels.cuda.launches import Launcher, pointers_in
from gluonlike.kernels.cuda.libraries import current_stream
from gluonlike.kernels.program import BYTE, ProgramBuilder
from gluonlike.ops.nn.convolution import Convolve, Sliding

Role = Literal["forward", "data", "weights"]
"""The convolution itself, or the gradient of one of its inputs."""

_ALIGNMENT = 16
_WORKSPACE_ALIGNMENT = 256
"""That of cudaMalloc. No descriptor could tell cuDNN of a smaller one."""
_LARGEST_WORKSPACE = 1 << 28
_DATA_TYPES = {FLOAT32: api.DATA_FLOAT, FLOAT16: api.DATA_HALF}
_INEXACT = {Note.DOWN_CONVERT_INPUTS, Note.REDUCED_PRECISION_REDUCTION, Note.FFT, Note.WINOGRAD}
_IDS = 1, 2, 3


class _Operation(NamedTuple):
    kind: Kind
    tensors: tuple[str, str, str]
    """Its names for the image, the weights and the result."""
    written: int


_OPERATIONS = {
    "forward": _Operation(Kind.OPERATION_CONVOLUTION_FORWARD, ("x", "w", "y"), 2),
    "data": _Operation(Kind.OPERATION_CONVOLUTION_BACKWARD_DATA, ("dx", "w", "dy"), 0),
    "weights": _Operation(Kind.OPERATION_CONVOLUTION_BACKWARD_FILTER, ("x", "dw", "dy"), 1),
}


class Problem(NamedTuple):
    shapes: tuple[Shape, ...]
    """Of the image, the weights and the result, all with channels last. The groups follow from them."""
    dtype: DType
    stride: Shape
    dilate: Shape
    pad_before: Shape
    pad_after: Shape

    @classmethod
    def of(cls, op: Sliding, image: ArrayType, weights: ArrayType, result: ArrayType) -> "Problem":
        filters, channels, *kernel = weights.shape
        surplus = (op.surplus if isinstance(op, Convolve) else ()) or (0,) * len(kernel)
        after = tuple(pad + more for pad, more in zip(op.pad, surplus, strict=True))
        ones, zeros = (1,) * (2 - len(kernel)), (0,) * (2 - len(kernel))  # cuDNN needs two spatial axes.
        shapes = tuple(
            (s[0], *ones, *s[1:]) for s in (image.shape, (filters, *kernel, channels), result.shape)
        )
        return cls(shapes, image.dtype, ones + op.stride, ones + op.dilate, zeros + op.pad, zeros + after)


class _Handle:
    def __init__(self) -> None:
        self.pointer, self.lock = c_void_p(), queue_lock()
        LIBRARY.call("cudnnCreate", byref(self.pointer))


class Plan(NamedTuple):
    """An engine that is ready for one problem on one GPU. It is its own launch record."""

    handle: _Handle
    descriptor: Descriptor
    workspace_bytes: int
    sizes: tuple[int, ...]
    written: int

    def launch(self, program: ProgramBuilder, image: Address, weights: Address, result: Address) -> None:
        workspace = program.scratch(self.workspace_bytes + _WORKSPACE_ALIGNMENT, BYTE)
        program.launch(self, image, weights, result, workspace)

    def load(self) -> Launcher:
        return self._launch

    def fits_graph(self, pointers: Sequence[int]) -> bool:
        return not any(pointer % _ALIGNMENT for pointer in pointers)

    def _launch(self, *places: Any) -> None:
        pointers = pointers_in(places)
        if self.fits_graph(pointers):
            self._execute(pointers)
            return
        # A slice of an array can start anywhere, but a copy is aligned.
        operands = zip(places[::2], map(int, places[1::2]), self.sizes, strict=False)
        views = [base[offset : offset + size] for base, offset, size in operands]
        aligned = [view.copy() if view.data.ptr % _ALIGNMENT else view for view in views]
        self._execute([*(array.data.ptr for array in aligned), pointers[-1]])
        if aligned[self.written] is not views[self.written]:
            views[self.written][...] = aligned[self.written]

    def _execute(self, pointers: Sequence[int]) -> None:
        workspace = pointers[3] + -pointers[3] % _WORKSPACE_ALIGNMENT
        pack = Descriptor(Kind.VARIANT_PACK, unique_ids=_IDS, data_pointers=pointers[:3], workspace=workspace)
        with self.handle.lock:
            LIBRARY.call("cudnnSetStream", self.handle.pointer, current_stream())
            LIBRARY.call("cudnnBackendExecute", self.handle.pointer, self.descriptor.pointer, pack.pointer)


def plan_for(role: Role, problem: Problem) -> Plan | None:
    """The heuristic's first engine that is repeatable and as precise as asked, if it has one.

    Timing the engines would make the choice, and so the last bits, differ from run to run.
    """
    if problem.dtype not in _DATA_TYPES or min(problem.pad_after) < 0:
        return None
    refused = {Note.NONDETERMINISTIC, *_INEXACT}
    if problem.dtype == FLOAT32 and not allows_tf32():
        refused.add(Note.TENSOR_CORE)
    return _choose(_handle(), role, problem, frozenset(refused))


@per_gpu
def _handle() -> _Handle:
    return _Handle()


@functools.lru_cache(maxsize=256)
def _choose(handle: _Handle, role: Role, problem: Problem, refused: frozenset[Note]) -> Plan | None:
    with handle.lock:
        for config in _engine_configs(handle, role, problem):
            try:
                (engine,) = config.descriptors("engine", Kind.ENGINE, 1)
                if refused.intersection(engine.numbers("numerical_note", most=64)):
                    continue
                plan = Descriptor(Kind.EXECUTION_PLAN, handle=handle.pointer, engine_config=config)
            except LibraryError:  # The heuristic also lists engines that cannot run the problem.
                continue
            if (workspace := plan.numbers("workspace_size", most=1)[0]) <= _LARGEST_WORKSPACE:
                sizes = tuple(map(math.prod, problem.shapes))
                return Plan(handle, plan, workspace, sizes, _OPERATIONS[role].written)
    return None


def _engine_configs(handle: _Handle, role: Role, problem: Problem) -> Iterator[Descriptor]:
    for mode in api.HEUR_MODE_A, api.HEUR_MODE_FALLBACK:
        try:
            graph = Descriptor(Kind.OPERATIONGRAPH, handle=handle.pointer, ops=describe(role, problem))
            heuristic = Descriptor(Kind.ENGINEHEUR, operation_graph=graph, mode=mode)
            configs = heuristic.descriptors("results", Kind.ENGINECFG, heuristic.count("results"))
        except LibraryError:  # Such as for sizes beyond its limits.
            continue
        yield from configs


def describe(role: Role, problem: Problem) -> Descriptor:
    settings = Descriptor(
        Kind.CONVOLUTION,
        comp_type=api.DATA_FLOAT,
        conv_mode=api.CROSS_CORRELATION,
        spatial_dims=len(problem.stride),
        filter_strides=problem.stride,
        dilations=problem.dilate,
        pre_paddings=problem.pad_before,
        post_paddings=problem.pad_after,
    )
    kind, names, _ = _OPERATIONS[role]
    operands = zip(names, _IDS, problem.shapes, strict=True)
    tensors = {name: _tensor(number, shape, problem.dtype) for name, number, shape in operands}
    return Descriptor(kind, **tensors, conv_desc=settings, alpha=1, beta=0)


def _tensor(number: int, shape: Shape, dtype: DType) -> Descriptor:
    """cuDNN lists the channels second, wherever they lie in memory."""
    axes = 0, len(shape) - 1, *range(1, len(shape) - 1)
    return Descriptor(
        Kind.TENSOR,
        data_type=_DATA_TYPES[dtype],
        dimensions=[shape[axis] for axis in axes],
        strides=[math.prod(shape[axis + 1 :]) for axis in axes],
        unique_id=number,
        byte_alignment=_ALIGNMENT,
    )
