"""Clipping arrays by their joint norm, as one program. In float64, no square overflows or vanishes."""

import functools
from collections.abc import Sequence

from gluonlike.core.context import Context
from gluonlike.core.types import FLOAT64, ArrayType
from gluonlike.kernels.backend import Runnable, backend_for
from gluonlike.kernels.cuda.source import THREADS, CudaKernel
from gluonlike.kernels.registry import ceil_div, in_slots

_TERMS_A_THREAD = 8
_MOST_BLOCKS = 1024

_BLOCK_TOTAL = f"""
__device__ double block_total(double value) {{
  __shared__ double values[{THREADS}];
  values[threadIdx.x] = value;
  for (unsigned apart = {THREADS // 2}; apart; apart /= 2) {{
    __syncthreads();
    if (threadIdx.x < apart) values[threadIdx.x] += values[threadIdx.x + apart];
  }}
  return values[threadIdx.x];  // The first thread's is the total.
}}
"""
_SUM_SQUARES = """double total = 0;
FOR_EACH(i, count) { const double x = get(array + i); total += x * x; }
total = block_total(total);
if (threadIdx.x == 0) parts[blockIdx.x] = total;"""
_FIND_FACTOR = """double total = 0;
FOR_EACH(i, count) total += parts[i];
total = block_total(total);
if (threadIdx.x == 0) { *norm = sqrt(total); *factor = *limit / (*norm + 1e-8); }"""
_RESCALE = "if (*factor >= 1) return;\nput(array + i, (float)(get(array + i) * *factor));"


@functools.lru_cache(maxsize=64)
def clipping_program(types: Sequence[ArrayType], rescaled: Sequence[int], ctx: Context) -> Runnable:
    """It takes arrays of `types`, the largest norm allowed, and room for the norm. Those two are float64.

    All the arrays count toward the norm. `rescaled` gives the positions of those to change.
    """
    backend = backend_for(ctx)
    *arrays, limit, norm = in_slots([*types, *[ArrayType((1,), FLOAT64)] * 2])
    program = backend.builder(len(types) + 2)
    blocks = [min(ceil_div(type.size, THREADS * _TERMS_A_THREAD), _MOST_BLOCKS) for type in types]
    parts, factor, done = program.scratch(sum(blocks), FLOAT64), program.scratch(1, FLOAT64), 0
    for array, count in zip(arrays, blocks, strict=True):
        kernel = CudaKernel("sum_squares")
        kernel.pointer("array", array.address)
        kernel.pointer("parts", parts + done)
        kernel.integers(count=array.type.size)
        kernel.launch(program, _SUM_SQUARES, count, helpers=_BLOCK_TOTAL)
        done += count

    kernel = CudaKernel("find_factor")
    for name, address in (
        ("parts", parts),
        ("limit", limit.address),
        ("norm", norm.address),
        ("factor", factor),
    ):
        kernel.pointer(name, address)
    kernel.integers(count=done)
    kernel.launch(program, _FIND_FACTOR, 1, helpers=_BLOCK_TOTAL)

    for position in rescaled:
        kernel = CudaKernel("rescale")
        kernel.pointer("array", arrays[position].address)
        kernel.pointer("factor", factor)
        kernel.launch_for_each(program, types[position].size, _RESCALE)
    return backend.link(program)
