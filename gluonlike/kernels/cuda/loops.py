"""Elementwise kernels: plain, with reductions along rows, and with sums down columns."""

import math
from collections.abc import Sequence

from gluonlike.core.types import Shape
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cuda.evaluate import Emitter
from gluonlike.kernels.cuda.source import THREADS, CudaKernel, block, unravel
from gluonlike.kernels.expression import REDUCTIONS, Formula, record
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import as_matrix, ceil_div
from gluonlike.kernels.view import View, merge_axes

WARP = 32
_PACKED_FROM = 1 << 14
"""A loop over fewer elements needs the threads more than the wide loads."""
_STRIP = 32
"""Columns that one block adds up: a cache line of float32."""
_TERMS_A_THREAD = 8
_MOST_STACKS = 1024
_COMBINERS = {"row_sum": ("0.0f", "add"), "row_max": ("MINUS_INFINITY", "maximum")}

PACKS = """
// N neighbouring elements, of which `count` may exist. A view can start anywhere, and a row can have any
// length, so each access finds out whether it can move them all at once.
template <class T, int N> struct alignas(N * sizeof(T)) Pack { T at[N]; };
template <int N, class T> __device__ __forceinline__ bool is_whole(const T* at, Index count) {
  return N == 1 || (count >= N && (unsigned long long)at % sizeof(Pack<T, N>) == 0);
}
template <int N, class T> __device__ __forceinline__ Pack<T, N> load(const T* at, Index count) {
  if (is_whole<N>(at, count)) return *(const Pack<T, N>*)at;
  Pack<T, N> pack = {};
  #pragma unroll
  for (int e = 0; e < N; e++) if (e < count) pack.at[e] = at[e];
  return pack;
}
// The compiler often splits a plain assignment of a pack into its elements.
template <class Word, class T> __device__ __forceinline__ void store_as(T* at, const void* pack) {
  Word word;
  memcpy(&word, pack, sizeof word);
  __stwb((Word*)at, word);
}
template <int N, class T> __device__ __forceinline__ void store(T* at, Index count, float (&values)[N]) {
  Pack<T, N> pack;
  #pragma unroll
  for (int e = 0; e < N; e++) put(pack.at + e, values[e]);
  if (is_whole<N>(at, count)) {
    if constexpr (sizeof pack == 16) store_as<uint4>(at, &pack);
    else if constexpr (sizeof pack == 8) store_as<uint2>(at, &pack);
    else *(Pack<T, N>*)at = pack;
  } else {
    #pragma unroll
    for (int e = 0; e < N; e++) if (e < count) at[e] = pack.at[e];
  }
}
"""

_ACROSS_BLOCK = f"""
template <float combine(float, float)> __device__ float across_block(float value) {{
  __shared__ float of_warp[{THREADS // WARP}];
  for (int distance = {WARP // 2}; distance; distance /= 2)
    value = combine(value, __shfl_xor_sync(0xffffffffu, value, distance));
  if (threadIdx.x % {WARP} == 0) of_warp[threadIdx.x / {WARP}] = value;
  __syncthreads();
  value = of_warp[0];
  for (unsigned warp = 1; warp < blockDim.x / {WARP}; warp++) value = combine(value, of_warp[warp]);
  __syncthreads();
  return value;
}}
"""

_DOWN_BLOCK = f"""
// Leaves in each of the first `across` threads the totals of all the threads below it.
template <int N> __device__ __forceinline__ void down_block(float (&sums)[N], unsigned across) {{
  __shared__ float offered[N][{THREADS}];
  for (unsigned half = blockDim.x / 2; half >= across; half /= 2) {{
    if (threadIdx.x >= half && threadIdx.x < 2 * half)
      for (int e = 0; e < N; e++) offered[e][threadIdx.x] = sums[e];
    __syncthreads();
    if (threadIdx.x < half)
      for (int e = 0; e < N; e++) sums[e] += offered[e][threadIdx.x + half];
  }}
  __syncthreads();
}}
"""


class Loop:
    """A kernel's operands, as seen by a thread that takes `width` columns of `row`, from `first` on."""

    def __init__(
        self,
        name: str,
        formula: Formula,
        domain: Shape,
        reads: Sequence[View],
        writes: Sequence[View],
        keep_last: bool,
    ) -> None:
        self.kernel = kernel = CudaKernel(name)
        (*row_shape, self.columns), strides = merge_axes(domain, [*reads, *writes], keep_last)
        self.rows = math.prod(row_shape)
        self.width = 4 if self._pays_to_pack(formula) else 1
        self.packs = ceil_div(self.columns, self.width)
        kernel.integers(rows=self.rows, columns=self.columns)
        indices = [f"index{axis}" for axis in range(len(row_shape))]
        sizes = [kernel.integer(f"size{axis}", size) for axis, size in enumerate(row_shape[1:], 1)]
        self.find_row = unravel("row", indices, sizes)
        places = []
        for number, (array, (*row_strides, is_spread)) in enumerate(
            zip([*reads, *writes], strides, strict=True)
        ):
            terms = [kernel.pointer(f"array{number}", array.address), *["first"] * is_spread]
            terms += [
                f"{i} * {kernel.integer(f'stride{number}_{i}', s)}"
                for i, s in zip(indices, row_strides, strict=True)
            ]
            places.append((" + ".join(terms), is_spread))
        self._sources, self._targets = places[: len(reads)], places[len(reads) :]
        inputs = [f"get(in{n}.at{' + e' * is_spread})" for n, (_, is_spread) in enumerate(self._sources)]
        self.emitter = Emitter(kernel, formula, inputs)

    def _pays_to_pack(self, formula: Formula) -> bool:
        if formula.expression.count(*REDUCTIONS):  # The order of a row's sum must not depend on the batch.
            return self.columns >= 4 * WARP
        return self.rows * self.columns >= _PACKED_FROM and (self.columns % 4 == 0 or self.columns > WARP)

    def visit(self, *statements: str) -> str:
        """Load a pack of each input, and run `statements` for each element `e`, even beyond the row's end."""
        loads = (
            f"const auto in{number} = load<{self.width if is_spread else 1}>({place}, columns - first);"
            for number, (place, is_spread) in enumerate(self._sources)
        )
        each = f"#pragma unroll\nfor (int e = 0; e < {self.width}; e++)"
        return "\n".join([*loads, block(each, "const Index column = first + e;", *statements)])

    def visit_and_store(self, *statements: str) -> str:
        """`visit`, with statements that compute the results."""
        results = self.emitter.results[: len(self._targets)]
        lines = [f"float out{number}[{self.width}];" for number in range(len(results))]
        lines.append(self.visit(*statements, *(f"out{n}[e] = {value};" for n, value in enumerate(results))))
        lines += [
            f"store({place}, columns - first, out{number});"
            if is_spread
            else f"if (first == 0) put({place}, out{number}[0]);"
            for number, (place, is_spread) in enumerate(self._targets)
        ]
        return "\n".join(lines)


def launch_loop(
    program: ProgramBuilder,
    formula: Formula,
    domain: Shape,
    reads: Sequence[View],
    writes: Sequence[View],
    totals: Sequence[Address] = (),
) -> None:
    reduces = formula.expression.count(*REDUCTIONS) > 0
    if totals and reduces:
        terms = [View.contiguous(program.scratch(math.prod(domain)), *domain) for _ in totals]
        _per_row(program, formula, domain, reads, [*writes, *terms])
        _add_rows(program, [as_matrix(array, domain) for array in terms], totals)
    elif totals:
        _per_tile(program, formula, domain, reads, writes, totals)
    elif reduces:
        _per_row(program, formula, domain, reads, writes)
    else:
        _per_pack(program, formula, domain, reads, writes)


def _per_pack(
    program: ProgramBuilder,
    formula: Formula,
    domain: Shape,
    reads: Sequence[View],
    writes: Sequence[View],
) -> None:
    loop = Loop("elementwise", formula, domain, reads, writes, formula.expression.count("column") > 0)
    loop.kernel.integer("packs", loop.packs)
    code = block(
        "FOR_EACH(i, rows * packs)",
        f"const Index row = i / packs, first = i % packs * {loop.width};",
        loop.find_row,
        loop.visit_and_store(loop.emitter.statements()),
    )
    loop.kernel.launch(program, code, ceil_div(loop.rows * loop.packs, THREADS), helpers=PACKS)


def _per_row(
    program: ProgramBuilder,
    formula: Formula,
    domain: Shape,
    reads: Sequence[View],
    writes: Sequence[View],
) -> None:
    """A block per row makes one pass per round of reductions, and a last one that stores."""
    loop = Loop("reduce_rows", formula, domain, reads, writes, keep_last=True)
    width = loop.width
    across = f"for (Index first = threadIdx.x * {width}; first < columns; first += blockDim.x * {width})"
    body, known = [loop.find_row], list[int]()
    for positions in formula.expression.reduction_rounds():
        reductions = {p: formula.expression.instructions[p] for p in positions}
        steps = [(p, operand, *_COMBINERS[function]) for p, (function, (operand,)) in reductions.items()]
        body += [f"float v{p} = {identity};" for p, _, identity, _ in steps]
        terms = loop.emitter.statements([operand for _, operand, _, _ in steps], known)
        updates = (f"v{p} = {combine}(v{p}, v{operand});" for p, operand, _, combine in steps)
        body.append(block(across, loop.visit(terms, block("if (column < columns)", *updates))))
        body += [f"v{p} = across_block<{combine}>(v{p});" for p, _, _, combine in steps]
        known += positions
    body.append(block(across, loop.visit_and_store(loop.emitter.statements(known=known))))
    threads = min(THREADS, ceil_div(loop.columns, 4 * WARP) * WARP)
    code = block("for (Index row = blockIdx.x; row < rows; row += gridDim.x)", *body)
    loop.kernel.launch(program, code, loop.rows, threads, PACKS + _ACROSS_BLOCK)


def _per_tile(
    program: ProgramBuilder,
    formula: Formula,
    domain: Shape,
    reads: Sequence[View],
    writes: Sequence[View],
    totals: Sequence[Address],
    most_stacks: int = _MOST_STACKS,
) -> None:
    """A block adds up a strip of columns over a stack of rows. A second launch adds up the stacks.

    There are no atomics, so the sums have the same bits in every run.
    """
    loop = Loop("sum_columns", formula, domain, reads, writes, keep_last=True)
    across = min(_STRIP // loop.width, 1 << (loop.packs - 1).bit_length())
    down, strips = THREADS // across, ceil_div(loop.packs, across)
    stacks = min(most_stacks, ceil_div(loop.rows, down * _TERMS_A_THREAD))
    loop.kernel.integers(across=across, down=down, strips=strips, stacks=stacks)
    partials = totals if stacks == 1 else [program.scratch(stacks * loop.columns) for _ in totals]
    terms = loop.emitter.results[len(writes) :]
    body = [
        "const Index stack = tile / strips;",
        f"const Index first = (tile % strips * across + threadIdx.x % across) * {loop.width};",
        f"float sums[{len(totals)}][{loop.width}] = {{}};",
        block(
            "if (first < columns)\n"
            "for (Index row = stack * down + threadIdx.x / across; row < rows; row += stacks * down)",
            loop.find_row,
            loop.visit_and_store(
                loop.emitter.statements(), *(f"sums[{n}][e] += {term};" for n, term in enumerate(terms))
            ),
        ),
    ]
    for number, address in enumerate(partials):
        place = f"{loop.kernel.pointer(f'partial{number}', address)} + stack * columns + first"
        body += [
            f"down_block(sums[{number}], across);",
            f"if (threadIdx.x < across && first < columns) store({place}, columns - first, sums[{number}]);",
        ]
    code = block("for (Index tile = blockIdx.x; tile < strips * stacks; tile += gridDim.x)", *body)
    loop.kernel.launch(program, code, strips * stacks, helpers=PACKS + _DOWN_BLOCK)
    if stacks > 1:
        matrices = [View.contiguous(partial, stacks, loop.columns) for partial in partials]
        _add_rows(program, matrices, totals, most_stacks=1)


def _add_rows(
    program: ProgramBuilder,
    matrices: Sequence[View],
    totals: Sequence[Address],
    most_stacks: int = _MOST_STACKS,
) -> None:
    unchanged = record(lambda m, *terms: list(terms), len(matrices))
    _per_tile(program, unchanged, matrices[0].shape, matrices, [], totals, most_stacks)
