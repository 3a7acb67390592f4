"""Persistent RNN kernel: all time steps in one cooperative launch, with the recurrent weights in registers.

A team of blocks holds one copy of the weights: each member has all the gates of some units. Sequences do not
interact, so they are dealt to as many teams as the GPU has room for. At each step a member stages its team's
last states in shared memory, multiplies, applies the cell's formula, and writes its units for all to read.
The team then meets at a counter. Arithmetic is in float32, whatever is stored.
"""

import itertools
from typing import NamedTuple

from gluonlike.core.types import FLOAT16, FLOAT32, DType
from gluonlike.kernels.backend import Backend, Matrix, RecurrentStep
from gluonlike.kernels.cuda.device import cupy, per_gpu
from gluonlike.kernels.cuda.evaluate import Emitter
from gluonlike.kernels.cuda.fast_paths import Case, Unavailable, fast_path
from gluonlike.kernels.cuda.loops import PACKS, WARP
from gluonlike.kernels.cuda.source import THREADS, CudaKernel, block
from gluonlike.kernels.expression import record
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import ceil_div
from gluonlike.kernels.view import View

_WARPS = THREADS // WARP
_REGISTERS = 255
"""The most that a thread can have, on any GPU."""
_HOLDING_REGISTERS = 200
"""Those for weights and their sums. The cell and the staging need the rest."""
_TYPICAL_BATCH = 32
_MEETING_CYCLES = 2000
_COUNTER_SPACING = 32
"""Each team's counter has a cache line to itself."""


class Limits(NamedTuple):
    multiprocessors: int
    shared_bytes: int
    """Of a block."""


class Tiling(NamedTuple):
    """How a team holds the weights. A thread has `depth` by `columns` of them."""

    depth: int
    columns: int
    slices: int
    """The warps among which the same columns are split by depth."""
    units: int
    """Of one member."""
    members: int

    @property
    def padded_depth(self) -> int:
        return self.depth * WARP * self.slices

    @property
    def shared_bytes(self) -> int:
        """For each sequence that is staged: its state, and each warp's sums."""
        return FLOAT32.itemsize * (self.padded_depth + _WARPS * self.columns)

    def cycles(self, limits: Limits) -> float:
        """A rough count for one step. It is reasoned, not measured."""
        rows = ceil_div(_TYPICAL_BATCH, limits.multiprocessors // self.members)
        instructions = self.columns * (self.depth + 4)  # A warp adds up a column in about four.
        return rows * (2 * instructions + self.padded_depth / 8) + _MEETING_CYCLES * (self.members > 1)


@per_gpu
def gpu_limits() -> Limits:
    attributes = cupy().cuda.Device().attributes
    if not attributes["CooperativeLaunch"]:
        raise Unavailable("the GPU has no cooperative launches")
    if attributes["MaxRegistersPerBlock"] < THREADS * _REGISTERS:
        raise Unavailable("the GPU has too few registers")
    return Limits(attributes["MultiProcessorCount"], attributes["MaxSharedMemoryPerBlockOptin"])


def choose_tiling(weights: Matrix, limits: Limits) -> Tiling | None:
    """The quickest that fits, if any does.

    The batch has no say, so a new size compiles nothing, and the order of a sequence's sums stays the same.
    """
    tilings = []
    for columns, slices in itertools.product((8, 16, 32), (1, 2, 4, 8)):
        depth = 4 * ceil_div(weights.depth, 4 * WARP * slices)
        units = _WARPS // slices * columns // weights.gates
        tiling = Tiling(depth, columns, slices, units, ceil_div(weights.columns, units))
        if (
            (depth + 1) * columns <= _HOLDING_REGISTERS
            and tiling.members <= limits.multiprocessors
            and tiling.shared_bytes <= limits.shared_bytes
        ):
            tilings.append(tiling)
    return min(tilings, key=lambda tiling: tiling.cycles(limits), default=None)


_HELPERS = """
constexpr int PACKS = DEPTH / 4, ROW_PACKS = PACKS * 32 * SLICES, BLOCK_COLUMNS = WARPS / SLICES * COLUMNS;
typedef Pack<float, 4> Four;

// Which four of a state's elements meet this thread's weights 4j to 4j + 3.
__device__ __forceinline__ int own_pack(int j) { return j * 32 * SLICES + threadIdx.x % (32 * SLICES); }
__device__ __forceinline__ int first_own_column() { return threadIdx.x / (32 * SLICES) * COLUMNS; }

// A block's columns are the gates of its first unit, then those of the next. What lies beyond is zero.
template <class T> __device__ __forceinline__ void hold(
    float (&held)[COLUMNS][DEPTH], const T* weights, int first_unit, int units, int depth,
    int column_stride, int depth_stride) {
  #pragma unroll
  for (int c = 0; c < COLUMNS; c++) {
    const int column = first_own_column() + c, unit = first_unit + column / GATES;
    const int start = (column % GATES * units + unit) * column_stride;
    #pragma unroll
    for (int d = 0; d < DEPTH; d++) {
      const int k = 4 * own_pack(d / 4) + d % 4;
      held[c][d] = unit < units && k < depth ? get(weights + (start + k * depth_stride)) : 0.0f;
    }
  }
}

// Copies states to shared memory, padded with zeros. Several loads are in flight before the first store.
template <class T> __device__ __forceinline__ void stage(
    Four* staged, const T* states, Index row_stride, int rows, int depth) {
  constexpr int IN_FLIGHT = 4;
  #pragma unroll 1
  for (int first = threadIdx.x; first < rows * ROW_PACKS; first += IN_FLIGHT * THREADS) {
    Pack<T, 4> packs[IN_FLIGHT];
    #pragma unroll
    for (int n = 0; n < IN_FLIGHT; n++) {
      const int i = first + n * THREADS, row = i / ROW_PACKS, k = i % ROW_PACKS * 4;
      packs[n] = load<4>(states + row * row_stride + k, row < rows ? depth - k : 0);
    }
    #pragma unroll
    for (int n = 0; n < IN_FLIGHT; n++) {
      const T* at = packs[n].at;
      if (first + n * THREADS < rows * ROW_PACKS)
        staged[first + n * THREADS] = Four{{get(at), get(at + 1), get(at + 2), get(at + 3)}};
    }
  }
}

// The warp's total of sums[lane % COLUMNS]. At each exchange a lane keeps half its sums and trades the rest.
template <int N> __device__ __forceinline__ float across_warp(float (&sums)[COLUMNS]) {
  if constexpr (N > 1) {
    const bool is_upper = threadIdx.x & N / 2;
    #pragma unroll
    for (int c = 0; c < N / 2; c++) {
      const float lower = sums[c], upper = sums[c + N / 2];
      sums[c] = (is_upper ? upper : lower) + __shfl_xor_sync(0xffffffffu, is_upper ? lower : upper, N / 2);
    }
    return across_warp<N / 2>(sums);
  } else {
    #pragma unroll
    for (int distance = COLUMNS; distance < 32; distance *= 2)
      sums[0] += __shfl_xor_sync(0xffffffffu, sums[0], distance);
    return sums[0];
  }
}

// Leaves the products in partial[row][slice][column].
__device__ __forceinline__ void multiply(
    float* partial, const Four* staged, int rows, const float (&held)[COLUMNS][DEPTH]) {
  const int lane = threadIdx.x % 32, slice = threadIdx.x / 32 % SLICES;
  #pragma unroll 1
  for (int row = 0; row < rows; row++) {
    float sums[COLUMNS] = {};
    #pragma unroll
    for (int j = 0; j < PACKS; j++) {
      const Four state = staged[row * ROW_PACKS + own_pack(j)];
      #pragma unroll
      for (int e = 0; e < 4; e++)
        #pragma unroll
        for (int c = 0; c < COLUMNS; c++) sums[c] = fmaf(state.at[e], held[c][4 * j + e], sums[c]);
    }
    const float total = across_warp<COLUMNS>(sums);
    if (lane < COLUMNS) partial[(row * SLICES + slice) * BLOCK_COLUMNS + first_own_column() + lane] = total;
  }
}

__device__ __forceinline__ float product(const float* partial, int gate) {
  partial += threadIdx.x / UNITS * SLICES * BLOCK_COLUMNS + threadIdx.x % UNITS * GATES + gate;
  float total = partial[0];
  #pragma unroll
  for (int slice = 1; slice < SLICES; slice++) total += partial[slice * BLOCK_COLUMNS];
  return total;
}

// The two halves of a barrier across blocks. One thread acts for its block: the fences order the writes that
// came before one __syncthreads ahead of the reads that come after the other.
__device__ __forceinline__ void arrive(unsigned* counter) {
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(counter, 1u);
  }
}
__device__ __forceinline__ void await(const volatile unsigned* counter, unsigned arrivals) {
  if (threadIdx.x == 0) {
    while ((int)(*counter - arrivals) < 0) {}  // Right even if the count wraps around.
    __threadfence();
  }
  __syncthreads();
}
"""

_BODY = """
extern __shared__ __align__(16) float shared[];
Four* staged = (Four*)shared;
float* partial = shared + (int)tile * ROW_PACKS * 4;
const int team = blockIdx.x / (int)members, first_unit = blockIdx.x % (int)members * UNITS;
const int unit = first_unit + threadIdx.x % UNITS;
const Index first_row = team * team_rows, end_row = min(first_row + team_rows, batch);
unsigned* counter = (unsigned*)counters + team * {spacing};
float held[COLUMNS][DEPTH];
hold(held, weights, first_unit, units, depth, column_stride, depth_stride);
#pragma unroll 1
for (Index step = 0; step < steps; step++) {{
  const Index time = reverse ? steps - 1 - step : step;
  const bool has_factor = time + lag >= 0 && time + lag < steps;
  #pragma unroll 1
  for (Index top = first_row; top < end_row; top += tile) {{
    const int rows = min(tile, end_row - top);
    const Index row = top + threadIdx.x / UNITS;
    const bool has_element = (int)threadIdx.x / UNITS < rows && unit < units;
    // No other thread writes this row and unit of any operand, so the loads may overlap the wait.
    {loads}
    if (members > 1 && top == first_row) await(counter, step * members);
    else __syncthreads();
    if (has_factor) {{
      stage(staged, factor + (time + lag) * factor_time + top * factor_row, factor_row, rows, depth);
      __syncthreads();
      multiply(partial, staged, rows, held);
      __syncthreads();
    }}
    {epilogue}
  }}
  if (members > 1) arrive(counter);
}}
"""


def launch_persistent(
    program: ProgramBuilder, step: RecurrentStep, reverse: bool, tiling: Tiling, limits: Limits
) -> None:
    address, depth, units, transposed, gates = step.weights
    steps, batch, _ = step.factor.shape
    # One block to a multiprocessor is all that is sure to be resident.
    team_rows = ceil_div(batch, limits.multiprocessors // tiling.members)
    teams = ceil_div(batch, team_rows)
    tile = min(team_rows, THREADS // tiling.units, limits.shared_bytes // tiling.shared_bytes)
    counters = program.scratch(teams * _COUNTER_SPACING)
    if tiling.members > 1:
        program.backend.fill(program, 0, View.contiguous(counters, teams * _COUNTER_SPACING))

    kernel = CudaKernel("recur")
    kernel.pointer("weights", address)
    kernel.pointer("counters", counters)
    column_stride, depth_stride = (depth, 1) if transposed else (1, gates * units)
    kernel.integers(depth=depth, units=units, column_stride=column_stride, depth_stride=depth_stride)
    kernel.integers(steps=steps, batch=batch, lag=step.lag, reverse=reverse)
    kernel.integers(members=tiling.members, team_rows=team_rows, tile=tile)

    def declare(name: str, array: View) -> str:
        """Returns the address of this thread's element."""
        by_time, by_row, is_spread = array.strides_in((steps, batch, array.shape[-1]))
        kernel.pointer(name, array.address)
        kernel.integers(**{f"{name}_time": by_time, f"{name}_row": by_row})
        return f"{name} + time * {name}_time + row * {name}_row{' + unit' * is_spread}"

    declare("factor", step.factor)
    loads = [
        f"const float in{number} = has_element ? get({declare(f'read{number}', array)}) : 0.0f;"
        for number, array in enumerate(step.reads)
    ]
    products = [f"has_factor ? product(partial, {gate}) : 0.0f" for gate in range(gates)]
    emitter = Emitter(kernel, step.formula, [*products, *(f"in{number}" for number in range(len(loads)))])
    stores = [
        f"put({declare(f'write{number}', array)}, {result});"
        for number, (array, result) in enumerate(zip(step.writes, emitter.results, strict=True))
    ]
    epilogue = block("if (has_element)", emitter.statements(), *stores)
    sizes = (
        f"constexpr int THREADS = {THREADS}, WARPS = {_WARPS}, GATES = {gates}, DEPTH = {tiling.depth}, "
        f"COLUMNS = {tiling.columns}, SLICES = {tiling.slices}, UNITS = {tiling.units};"
    )
    kernel.launch(
        program,
        _BODY.format(spacing=_COUNTER_SPACING, loads="\n".join(loads), epilogue=epilogue),
        teams * tiling.members,
        helpers=PACKS + sizes + _HELPERS,
        shared_bytes=tile * tiling.shared_bytes,
        cooperative=True,
    )


@fast_path("recurrence", requires=gpu_limits)
def PERSISTENT(case: Case, fast: bool) -> None:
    # The first fills the registers, and more shared memory than a kernel gets without asking.
    _try_recurrence(case, fast, FLOAT32, depth=3000, gates=1, reverse=True)
    _try_recurrence(case, fast, FLOAT16, depth=701, gates=4, reverse=False)


def _try_recurrence(case: Case, fast: bool, dtype: DType, depth: int, gates: int, reverse: bool) -> None:
    """Three steps, on every multiprocessor. The first units of each state come from the step before."""
    program, limits = case.program, gpu_limits()
    units = min(30, 16 // gates * limits.multiprocessors)
    values = case.random(depth, gates * units, dtype=dtype, scale=depth**-0.5)
    weights = Matrix(values.address, depth, units, transposed=not reverse, gates=gates)
    tiling = choose_tiling(weights, limits)
    assert tiling, "One block holds 16 columns of this depth."
    batch = 5 * (limits.multiprocessors // tiling.members)
    states = case.result(4, batch, depth, dtype=dtype)
    program.backend.copy(program, case.random(batch, depth, dtype=dtype), states)
    before, after = states.narrow(0, int(reverse), 3), states.narrow(0, int(not reverse), 3)
    formula = record(lambda m, *terms: m.tanh(sum(terms[1:], terms[0])), gates + 1)
    bias = case.random(units, dtype=dtype)
    step = RecurrentStep(before, 0, weights, formula, [bias], [after.narrow(2, 0, units)])
    if fast:
        launch_persistent(program, step, reverse, tiling, limits)
    else:
        Backend.recur(program.backend, program, [step], reverse)
