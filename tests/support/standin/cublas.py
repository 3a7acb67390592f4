"""cuBLAS's GEMM, computed by NumPy as its manual describes it: column-major, and with its checks."""

import ctypes
import itertools
import sys
from types import SimpleNamespace

import numpy as np

from tests.support.standin.hardware import Misuse, getDevice, machine, memory_at, refuse_in_capture
from tests.support.standin.headers import EmulatedLibrary, Refusal
from tests.support.standin.streams import enqueue

_DTYPES = {"CUDA_R_32F": np.float32, "CUDA_R_16F": np.float16, "CUDA_R_8I": np.int8, "CUDA_R_32I": np.int32}
_SUPPORTED = {
    ("CUBLAS_COMPUTE_32F", "CUDA_R_32F", "CUDA_R_32F"),
    ("CUBLAS_COMPUTE_32F", "CUDA_R_16F", "CUDA_R_16F"),
    ("CUBLAS_COMPUTE_32F_FAST_TF32", "CUDA_R_32F", "CUDA_R_32F"),
    ("CUBLAS_COMPUTE_32I", "CUDA_R_8I", "CUDA_R_32I"),
}
_EXACT_DEPTH = 1024
"""float32 adds up this many products of signed bytes exactly."""

_handles = {}
_tickets = itertools.count()


def as_tf32(values):
    """Rounded to ten bits of fraction."""
    return ((values.astype(np.float32).view(np.uint32) + np.uint32(0x1000)) & np.uint32(0xFFFFE000)).view(
        np.float32
    )


def cublasCreate_v2(pointer):
    refuse_in_capture("the creation of a handle")
    handle = SimpleNamespace(device_id=getDevice(), stream=0, workspace=None, math="CUBLAS_DEFAULT_MATH")
    _handles[id(handle)], pointer.value = handle, id(handle)


def cublasSetMathMode(handle, mode):
    _handles[handle].math = mode


def cublasSetStream_v2(handle, stream):
    _handles[handle].stream, _handles[handle].workspace = stream, None


def cublasSetWorkspace_v2(handle, workspace, size):
    if workspace % 256:
        raise Refusal("INVALID_VALUE")
    _handles[handle].workspace = workspace, size


def cublasGemmEx(
    handle, transa, transb, m, n, k, alpha, a, atype, lda, b, btype, ldb, beta, c, ctype, ldc, *how
):
    operands = a, atype, lda, 0, b, btype, ldb, 0, beta, c, ctype, ldc, 0
    cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, *operands, 1, *how)


def cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, *rest):
    first, second, beta, result = _Matrices(*rest[:4]), _Matrices(*rest[4:8]), rest[8], _Matrices(*rest[9:13])
    batch, compute, _ = rest[13:]
    handle, is_integer = _handles[handle], compute == "CUBLAS_COMPUTE_32I"
    if handle.device_id != getDevice():
        raise Misuse("The handle belongs to another device.")
    if handle.workspace is None:
        refuse_in_capture("the allocation of cuBLAS's own workspace")
    if not all(
        isinstance(number, ctypes.c_int if is_integer else ctypes.c_float) for number in (alpha, beta)
    ):
        raise Misuse(f"alpha and beta must have the type of {compute}.")
    if first.type != second.type or (compute, first.type, result.type) not in _SUPPORTED:
        raise Refusal("NOT_SUPPORTED")
    shaped = (first, transa, m, k), (second, transb, k, n), (result, "CUBLAS_OP_N", m, n)
    for matrices, *form in shaped:
        matrices.set_form(batch, *form)
    if is_integer and not (
        (transa, transb) == ("CUBLAS_OP_T", "CUBLAS_OP_N")
        and not any(each.pointer % 16 or each.leading % 16 for each in (first, second))
    ):
        raise Refusal("NOT_SUPPORTED")  # Stricter than cuBLAS: this is what it takes to reach tensor cores.
    alpha, beta, workspace = alpha.value, beta.value, handle.workspace
    machine.library_calls.append(compute)

    def run():
        # As when one kernel leaves partial sums there for the next.
        held = memory_at(*workspace)[:8].view(np.int64) if workspace else [0]
        held[0] = ticket = next(_tickets)
        a, b, c = first.values(), second.values(), result.values()
        if np.shares_memory(c, a) or np.shares_memory(c, b):
            raise Misuse("The result overlaps a factor.")
        with np.errstate(all="ignore"):
            c[...] = alpha * _product(a, b, compute) + (beta * c if beta else 0)
        if held[0] != ticket:
            raise Misuse("Another product used the workspace between the kernels of this one.")

    enqueue(handle.stream, run)


def _product(a, b, compute):
    if compute == "CUBLAS_COMPUTE_32I":
        parts = (slice(start, start + _EXACT_DEPTH) for start in range(0, b.shape[1], _EXACT_DEPTH))
        return sum(
            (a[..., p].astype(np.float32) @ b[:, p].astype(np.float32)).astype(np.int32) for p in parts
        )
    return (
        as_tf32(a) @ as_tf32(b) if compute.endswith("TF32") else a.astype(np.float32) @ b.astype(np.float32)
    )


class _Matrices:
    def __init__(self, pointer, type, leading, between):
        self.pointer, self.type, self.leading, self._between = pointer, type, leading, between

    def set_form(self, batch, operation, rows, columns):
        """`rows` and `columns` are those after the operation."""
        is_transposed, self._dtype = operation != "CUBLAS_OP_N", np.dtype(_DTYPES[self.type])
        if min(batch, rows, columns) < 0 or self.leading < max(1, columns if is_transposed else rows):
            raise Refusal("INVALID_VALUE")
        if self.pointer % self._dtype.itemsize:
            raise Misuse("A matrix is misaligned.")
        self._shape = batch, rows, columns
        self._strides = self._between, *((self.leading, 1) if is_transposed else (1, self.leading))

    def values(self):
        return strided_at(self.pointer, self._dtype, self._shape, self._strides)


def strided_at(pointer, dtype, shape, strides):
    last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    memory = memory_at(pointer, (last + 1) * dtype.itemsize)
    return np.ndarray(shape, dtype, memory, strides=[stride * dtype.itemsize for stride in strides])


LIBRARY = EmulatedLibrary("cublas", sys.modules[__name__])
