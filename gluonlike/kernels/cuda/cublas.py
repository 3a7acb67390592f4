"""cuBLAS's GEMM. The constants are those of cublas_api.h and library_types.h."""

from ctypes import byref, c_float, c_int, c_longlong, c_size_t, c_void_p
from enum import IntEnum
from typing import NamedTuple

from gluonlike.core.types import FLOAT16, FLOAT32, INT8, INT32
from gluonlike.kernels.cuda.device import allows_tf32, cupy, per_gpu, queue_lock
from gluonlike.kernels.cuda.launches import LibraryCall
from gluonlike.kernels.cuda.libraries import Library, current_stream
from gluonlike.kernels.program import BYTE, ProgramBuilder
from gluonlike.kernels.view import View

LIBRARY = Library("cublas", "cublasGetStatusName")

LARGEST_SIZE = 2**31 - 1
_WORKSPACE_BYTES = 32 << 20
"""What NVIDIA recommends for Hopper, which is the most for any GPU."""


class DataType(IntEnum):
    R_32F = 0
    R_16F = 2
    R_8I = 3
    R_32I = 10


class Option(IntEnum):
    OP_N = 0
    OP_T = 1
    GEMM_DEFAULT = -1
    MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
    COMPUTE_32F = 68
    COMPUTE_32I = 72
    COMPUTE_32F_FAST_TF32 = 77


DATA_TYPES = {FLOAT32: DataType.R_32F, FLOAT16: DataType.R_16F, INT8: DataType.R_8I, INT32: DataType.R_32I}


class Storage(NamedTuple):
    """How a row-major matrix lies in memory. To cuBLAS, which is column-major, that is its transpose."""

    operation: Option
    leading: int


def storage_of(matrices: View) -> Storage | None:
    """None if the strides are not ones that cuBLAS takes."""
    (rows, columns), (by_row, by_column) = matrices.shape[-2:], matrices.strides[-2:]
    if min(matrices.strides) < 0 or max(by_row, by_column) > LARGEST_SIZE:
        return None
    if (columns == 1 or by_column == 1) and (rows == 1 or by_row >= columns):
        return Storage(Option.OP_N, by_row if rows > 1 else columns)
    if (rows == 1 or by_row == 1) and by_column >= rows:
        return Storage(Option.OP_T, by_column)
    return None


def launch_gemm(program: ProgramBuilder, a: View, b: View, out: View) -> None:
    """`out = a @ b`, for matrices or batches of them. Each has a `Storage`, and `out` is not transposed."""
    is_batched = len(out.shape) == 3 and out.shape[0] > 1
    is_integer, is_tf32 = out.address.dtype == INT32, out.address.dtype == FLOAT32 and allows_tf32()
    floating = Option.COMPUTE_32F_FAST_TF32 if is_tf32 else Option.COMPUTE_32F
    compute, number = (Option.COMPUTE_32I, c_int) if is_integer else (floating, c_float)
    (a_operation, a_layout), (b_operation, b_layout), (_, out_layout) = (
        _describe(matrices, is_batched) for matrices in (a, b, out)
    )
    function = "cublasGemmStridedBatchedEx" if is_batched else "cublasGemmEx"
    # It is asked for the transposed product, so the factors change places.
    head = b_operation, a_operation, out.shape[-1], out.shape[-2], a.shape[-1]
    tail = *out.shape[:1] * is_batched, compute, Option.GEMM_DEFAULT
    handle, one, zero = _handle(), byref(number(1)), byref(number(0))

    def multiply(a_at: int, b_at: int, out_at: int) -> None:
        factors = c_void_p(b_at), *b_layout, c_void_p(a_at), *a_layout
        handle.call(function, *head, one, *factors, zero, c_void_p(out_at), *out_layout, *tail)

    program.launch(LibraryCall(multiply), a.address, b.address, out.address)


def _describe(matrices: View, is_batched: bool) -> tuple[Option, list[object]]:
    """The operation, and the arguments that follow the pointer."""
    storage = storage_of(matrices)
    assert storage is not None
    between = [c_longlong(matrices.strides[0])] * is_batched
    return storage.operation, [DATA_TYPES[matrices.address.dtype], storage.leading, *between]


class _Handle:
    """One workspace serves all calls on a GPU, since one stream runs them in turn."""

    def __init__(self) -> None:
        self._pointer, self._lock = c_void_p(), queue_lock()
        self._workspace = cupy().empty(_WORKSPACE_BYTES, BYTE)
        LIBRARY.call("cublasCreate_v2", byref(self._pointer))
        # Or partial sums of float16 might be added up in float16.
        LIBRARY.call("cublasSetMathMode", self._pointer, Option.MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)

    def call(self, function: str, *arguments: object) -> None:
        workspace = c_void_p(self._workspace.data.ptr), c_size_t(_WORKSPACE_BYTES)
        with self._lock:
            LIBRARY.call("cublasSetStream_v2", self._pointer, current_stream())
            # Setting the stream forgets the workspace, and without one cuBLAS allocates inside graphs.
            LIBRARY.call("cublasSetWorkspace_v2", self._pointer, *workspace)
            LIBRARY.call(function, self._pointer, *arguments)


@per_gpu
def _handle() -> _Handle:
    return _Handle()
