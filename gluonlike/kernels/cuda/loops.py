"""Elementwise kernels: plain, with reductions along rows, and with sums down columns."""

import math
from collections.abc import Sequence

from gluonlike.core.types import Shape
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cuda.evaluate import Emitter
from gluonlike.kernels.cuda.source import THREADS, CudaKernel, block, unravel
from gluonlike.kernels.expression import REDUCTIONS, Formula
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import PLAIN, as_matrix, ceil_div
from gluonlike.kernels.view import View, merge_axes

_WARP = 32
_STACK = 64
"""Rows that one thread adds up."""
_COMBINERS = {"row_sum": ("0.0f", "add"), "row_max": ("MINUS_INFINITY", "maximum")}

_ACROSS_BLOCK = f"""
template <float combine(float, float)> __device__ float across_block(float value) {{
  __shared__ float of_warp[{THREADS // _WARP}];
  for (int distance = {_WARP // 2}; distance; distance /= 2)
    value = combine(value, __shfl_xor_sync(0xffffffffu, value, distance));
  if (threadIdx.x % {_WARP} == 0) of_warp[threadIdx.x / {_WARP}] = value;
  __syncthreads();
  value = of_warp[0];
  for (unsigned warp = 1; warp < blockDim.x / {_WARP}; warp++) value = combine(value, of_warp[warp]);
  __syncthreads();
  return value;
}}
"""


class Loop:
    """A kernel's operands, as seen from the variables `row` and `column`."""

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
        kernel.integers(rows=self.rows, columns=self.columns)
        indices = [f"index{axis}" for axis in range(len(row_shape))]
        sizes = [kernel.integer(f"size{axis}", size) for axis, size in enumerate(row_shape[1:], 1)]
        self.find_row = unravel("row", indices, sizes)
        places = []
        for number, (array, (*row_strides, is_spread)) in enumerate(
            zip([*reads, *writes], strides, strict=True)
        ):
            terms = [kernel.pointer(f"array{number}", array.address), *["column"] * is_spread]
            terms += [
                f"{i} * {kernel.integer(f'stride{number}_{i}', s)}"
                for i, s in zip(indices, row_strides, strict=True)
            ]
            places.append((" + ".join(terms), is_spread))
        self.emitter = Emitter(kernel, formula, [f"get({place})" for place, _ in places[: len(reads)]])
        self.stores = "\n".join(
            f"{'' if is_spread else 'if (column == 0) '}put({place}, {result});"
            for (place, is_spread), result in zip(places[len(reads) :], self.emitter.results, strict=False)
        )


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
        for matrix, total in zip((as_matrix(array, domain) for array in terms), totals, strict=True):
            _per_stack(program, PLAIN, matrix.shape, [matrix], [], [total])
    elif totals:
        _per_stack(program, formula, domain, reads, writes, totals)
    elif reduces:
        _per_row(program, formula, domain, reads, writes)
    else:
        loop = Loop("elementwise", formula, domain, reads, writes, formula.expression.count("column") > 0)
        body = (
            "const Index row = i / columns, column = i % columns;",
            loop.find_row,
            loop.emitter.statements(),
            loop.stores,
        )
        loop.kernel.launch_for_each(program, loop.rows * loop.columns, "\n".join(body))


def _per_row(
    program: ProgramBuilder,
    formula: Formula,
    domain: Shape,
    reads: Sequence[View],
    writes: Sequence[View],
) -> None:
    """A block per row makes one pass per round of reductions, and a last one that stores."""
    loop = Loop("reduce_rows", formula, domain, reads, writes, keep_last=True)
    across = "for (Index column = threadIdx.x; column < columns; column += blockDim.x)"
    body, known = [loop.find_row], list[int]()
    for positions in formula.expression.reduction_rounds():
        reductions = {p: formula.expression.instructions[p] for p in positions}
        steps = [(p, operand, *_COMBINERS[function]) for p, (function, (operand,)) in reductions.items()]
        body += [f"float v{p} = {identity};" for p, _, identity, _ in steps]
        terms = loop.emitter.statements([operand for _, operand, _, _ in steps], known)
        body.append(
            block(
                across, terms, *(f"v{p} = {combine}(v{p}, v{operand});" for p, operand, _, combine in steps)
            )
        )
        body += [f"v{p} = across_block<{combine}>(v{p});" for p, _, _, combine in steps]
        known += positions
    body.append(block(across, loop.emitter.statements(known=known), loop.stores))
    threads = min(THREADS, ceil_div(loop.columns, 4 * _WARP) * _WARP)
    code = block("for (Index row = blockIdx.x; row < rows; row += gridDim.x)", *body)
    loop.kernel.launch(program, code, loop.rows, threads, _ACROSS_BLOCK)


def _per_stack(
    program: ProgramBuilder,
    formula: Formula,
    domain: Shape,
    reads: Sequence[View],
    writes: Sequence[View],
    totals: Sequence[Address],
) -> None:
    """A thread per column of each stack of rows. Further launches add up the stacks, without atomics."""
    loop = Loop("sum_columns", formula, domain, reads, writes, keep_last=True)
    stacks = ceil_div(loop.rows, _STACK)
    partials = list(totals) if stacks == 1 else [program.scratch(stacks * loop.columns) for _ in totals]
    sums = [loop.kernel.pointer(f"partial{number}", address) for number, address in enumerate(partials)]
    terms = loop.emitter.results[len(writes) :]
    body = (
        f"const Index first = i / columns * {_STACK}, column = i % columns;",
        *(f"float sum{number} = 0;" for number in range(len(sums))),
        block(
            f"for (Index row = first; row < rows && row < first + {_STACK}; row++)",
            loop.find_row,
            loop.emitter.statements(),
            loop.stores,
            *(f"sum{number} += {term};" for number, term in enumerate(terms)),
        ),
        *(f"put({pointer} + i, sum{number});" for number, pointer in enumerate(sums)),
    )
    loop.kernel.launch_for_each(program, stacks * loop.columns, "\n".join(body))
    if stacks > 1:
        for partial, total in zip(partials, totals, strict=True):
            matrix = View.contiguous(partial, stacks, loop.columns)
            _per_stack(program, PLAIN, matrix.shape, [matrix], [], [total])
