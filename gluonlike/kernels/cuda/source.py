"""Writing and launching CUDA C.

Source is put together from our own templates, element types, counts and the whole numbers of a window's
geometry. Nothing else that a user or a file supplies ever becomes text in it: those are arguments.
"""

import textwrap

from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.types import FLOAT16, FLOAT32, FLOAT64, INT8, INT32, INT64, UINT8
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cuda.launches import Grid, KernelLaunch
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div

THREADS = 256
_MOST_BLOCKS = 1 << 16
"""Kernels loop over whatever a grid of this size does not cover."""

_C_TYPES = {
    FLOAT32: "float",
    FLOAT16: "__half",
    FLOAT64: "double",
    INT32: "int",
    INT64: "long long",
    UINT8: "unsigned char",
    INT8: "signed char",
}

_HALF = """#include <cuda_fp16.h>
__device__ __forceinline__ float get(const __half* at) { return __half2float(*at); }
__device__ __forceinline__ void put(__half* at, float value) { *at = __float2half(value); }
"""
_PRELUDE = """typedef long long Index;
__device__ __forceinline__ float get(const float* at) { return *at; }
__device__ __forceinline__ void put(float* at, float value) { *at = value; }
__device__ __forceinline__ float get(const unsigned char* at) { return *at; }
__device__ __forceinline__ void put(unsigned char* at, float value) { *at = (unsigned char)value; }
__device__ __forceinline__ float add(float x, float y) { return x + y; }
__device__ __forceinline__ float maximum(float x, float y) { return x != x || x > y ? x : y; }
__device__ __forceinline__ float minimum(float x, float y) { return x != x || x < y ? x : y; }
#define MINUS_INFINITY __int_as_float((int)0xff800000u)
#define FOR_EACH(i, count) \\
  for (Index i = (Index)blockIdx.x * blockDim.x + threadIdx.x; i < (count); \\
       i += (Index)gridDim.x * blockDim.x)
"""


class CudaKernel:
    """A kernel for one launch. Asking for a parameter declares it and gives it its value."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._declarations: list[str] = []
        self._offsets: list[str] = []
        self._arguments: list[Argument] = []
        self._flags: dict[str, DeferredCheck] = {}
        self._has_half = False

    def pointer(self, name: str, address: Address) -> str:
        self._declarations.append(f"{_C_TYPES[address.dtype]}* {name}, Index {name}_start")
        self._offsets.append(f"{name} += {name}_start;")
        self._arguments.append(address)
        self._has_half |= address.dtype == FLOAT16
        return name

    def integer(self, name: str, value: int) -> str:
        self._declarations.append(f"Index {name}")
        self._arguments.append(int(value))
        return name

    def integers(self, **values: int) -> None:
        for name, value in values.items():
            self.integer(name, value)

    def number(self, name: str, value: float) -> str:
        self._declarations.append(f"float {name}")
        self._arguments.append(float(value))
        return name

    def flag(self, name: str, report: DeferredCheck) -> str:
        """The two doubles of `core.ranges`, through which the kernel can report a bad value."""
        self._flags[name] = report
        return name

    def launch(
        self,
        program: ProgramBuilder,
        body: str,
        blocks: int,
        threads: int = THREADS,
        helpers: str = "",
        *,
        shared_bytes: int = 0,
        cooperative: bool = False,
    ) -> None:
        """`shared_bytes` are dynamic shared memory. The blocks of a `cooperative` launch all run at once."""
        # One block to a multiprocessor leaves a cooperative kernel all the registers.
        bounds = f"{max(threads, THREADS)}, 1" if cooperative else max(threads, THREADS)
        signature = f'extern "C" __global__ void __launch_bounds__({bounds}) {self._name}'
        parameters = *self._declarations, *(f"double* {name}" for name in self._flags)
        function = block(f"{signature}({', '.join(parameters)})", *self._offsets, body)
        code = f"{_HALF * self._has_half}{_PRELUDE}{helpers}\n{function}\n"
        grid = Grid(min(blocks, _MOST_BLOCKS), threads, shared_bytes, cooperative)
        program.launch(KernelLaunch(code, self._name, grid, tuple(self._flags.values())), *self._arguments)

    def launch_for_each(self, program: ProgramBuilder, count: int, body: str) -> None:
        """Run `body` once for each `i` below `count`."""
        self.integer("count", count)
        self.launch(program, block("FOR_EACH(i, count)", body), ceil_div(count, THREADS))


def block(header: str, *statements: str) -> str:
    return f"{header} {{\n{textwrap.indent(chr(10).join(statements), '  ')}\n}}"


def unravel(index: str, names: list[str], sizes: list[str]) -> str:
    """Declare `names` as the C-order coordinates of `index`. `sizes` are those of all but the first axis."""
    lines = [f"Index {names[0]} = {index};"]
    for name, size in reversed(list(zip(names[1:], sizes, strict=True))):
        lines.append(f"const Index {name} = {names[0]} % {size}; {names[0]} /= {size};")
    return "\n".join(lines)
