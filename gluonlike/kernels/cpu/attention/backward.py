"""Attention's backward kernel. It computes each tile of weights again, from the saved log-sum-exp."""

from collections.abc import Iterator, Sequence

from gluonlike.kernels.cpu.attention.prefetching import list_upcoming
from gluonlike.kernels.cpu.attention.tiles import (
    Block,
    Masking,
    Masks,
    Matrix,
    as_word,
    block_size,
    clear,
    copy_rows,
    is_supported,
    multiply,
    own_buffer,
    rows_of_word,
    tile_size,
    transposed_stride,
    values_in,
    weight_of,
    whole_tiles,
    words_in,
    workspace,
)
from gluonlike.kernels.cpu.llvm import halves
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.fused_attention import FusedAttentionGradient


class _KeySums:
    """The gradient of the keys or the values: over all blocks, the sum of `tile @ rows of the block`."""

    def __init__(self, k: Builder, rest: Arguments, keys: Int, width: Int, upcoming: Pointer) -> None:
        self._upcoming = upcoming
        self._k, self._keys, self._width, self._size = k, keys, width, block_size(k.target)
        self._panels, self._sums = own_buffer(k, rest), own_buffer(k, rest)
        clear(k, self._sums, (width + self._size - 1) // self._size * self._size * keys)

    def start(self, block: Block, matrix: Matrix) -> None:
        k, self._run, (rows, stride) = self._k, matrix.run, matrix.from_row(block.first)
        self._depth = words_in(block.count, matrix.run)
        for column, count, vectors in self._each_panel():
            panel, padded = self._panels + column * self._size, vectors * k.lanes
            with k.when(count < padded):
                clear(k, panel, self._depth * padded)
            copy_rows(k, rows + column, stride, block.count, count, panel, padded, in_pairs=matrix.run == 2)

    def add(self, tile: Pointer, stride: Int | int, first: Int, count: Int) -> None:
        """`stride` is in elements."""
        for column, _, vectors in self._each_panel():
            panel = self._panels + column * self._size
            sums = self._sums + (column * self._keys + first * self._size)
            rows = tile, stride // self._run, count, self._depth
            multiply(self._k, *rows, panel, vectors, sums, 1, self._upcoming, run=self._run)

    def store(self, matrix: Matrix) -> None:
        for column, count, _ in self._each_panel():
            sums = self._sums + column * self._keys, self._size, self._keys, count
            copy_rows(self._k, *sums, matrix.start + column, matrix.stride, into=matrix.start.element)

    def _each_panel(self) -> Iterator[tuple[Int, Int, Int]]:
        for column, count in self._k.blocks(0, self._width, self._size):
            yield column, count, (count + self._k.lanes - 1) // self._k.lanes


@kernel
def attend_backward(
    k: Builder,
    queries: Int,
    keys: Int,
    width: Int,
    value_width: Int,
    peaks: Pointer,
    totals: Pointer,
    ends: Pointer,
    rest: Arguments,
    *,
    masking: Masking,
    element: str,
) -> None:
    """A task takes a whole matrix, so that no two threads add to the same gradient."""
    size, tile = block_size(k.target), tile_size(k.target)
    halves.flush_subnormals(k.code)  # As the dot product will.
    shapes = (queries, width), (keys, width), (keys, value_width), *[(queries, value_width)] * 2
    upcoming = list_upcoming(k, Matrix.peek(rest, k.task + 1, element, len(shapes)), shapes)
    query, key, value, out, grad, for_query, for_key, for_value = (
        Matrix.read(rest, k.task, element) for _ in range(8)
    )
    key_rows, value_rows, key_columns = (own_buffer(k, rest) for _ in range(3))
    query_panel, grad_panel, out_panel, query_sums = (own_buffer(k, rest) for _ in range(4))
    key_sums, value_sums = (_KeySums(k, rest, keys, each, upcoming) for each in (width, value_width))
    masks = Masks(k, masking, rest, k.task, queries, keys)
    peak, factor, mean_grad = (k.local_array(size) for _ in range(3))
    weights, for_weights, for_scores = (k.local_array(tile * size) for _ in range(3))
    run, depth, value_depth = key.run, width // key.run, value_width // key.run
    # Two products sum over a tile's queries, and one over its keys. Pairs need a copy for either.
    weight_rows, score_rows = (
        (weights, for_scores) if run == 1 else (k.local_array(tile * size // 2).of(element) for _ in range(2))
    )

    key.copy_words(k, keys, width, key_rows)
    value.copy_words(k, keys, value_width, value_rows)
    key.copy_columns(k, keys, width, key_columns)

    def load_statistics(block: Block, offset: Int) -> None:
        for column, lanes in block.columns():
            k.store(peak + column, k.load(peaks + (offset + column), lanes))
            k.store(factor + column, lanes.select(1 / k.load(totals + (offset + column), lanes), 0))
            # The mean gradient of a row's probabilities, weighted by them, is `grad · out`.
            total = k.variable(k.vector(0))
            for row in k.range(0, value_depth):
                words = (k.load(panel + (row * block.padded + column)) for panel in (grad_panel, out_panel))
                for arriving, result in zip(*(values_in(word, run) for word in words), strict=True):
                    total.value = arriving.multiply_add(result, total.value)
            k.store(mean_grad + column, total.value)

    def through_softmax(block: Block, first: Int, count: Int) -> None:
        """From the scores in `weights`, fill `weight_rows`, `score_rows` and `for_scores`."""
        for column, lanes in block.columns():
            highest, scale, mean = (k.load(each + column) for each in (peak, factor, mean_grad))
            for top in k.range(0, count, run):
                gradients = []
                for row, if_inside in rows_of_word(top, count, run):
                    place, where = row * size + column, (first + row, column)
                    probability = weight_of(masks.logit(k.load(weights + place), *where) - highest) * scale
                    weight, arriving = masks.weights([probability, k.load(for_weights + place)], *where)
                    gradient = masks.score_gradient(probability * (arriving - mean), *where)
                    # A last query pairs with the next lane, which may hold NaN.
                    k.store(weight_rows + place, weight if run == 1 else lanes.select(weight, 0))
                    if run == 2:
                        gradient = lanes.select(gradient, 0)
                        k.store(score_rows + (row * block.padded + column), gradient)
                    gradients.append(if_inside(gradient))
                k.store(for_scores + (top // run * block.padded + column), as_word(gradients))

    for start in k.range(0, queries, size):
        block, offset = Block(k, start, queries), k.task * queries + start
        block.pack(query, width, query_panel)
        block.pack(grad, value_width, grad_panel)
        block.pack(out, value_width, out_panel)
        key_sums.start(block, query)
        value_sums.start(block, grad)
        masks.start(block)
        load_statistics(block, offset)
        for first, count in k.blocks(0, ends.word(offset).load_int(), tile):
            rows = key_rows + first * depth, depth, whole_tiles(count, keys - first), depth
            multiply(k, *rows, query_panel, block.vectors, weights, 0, upcoming, run=run)
            rows = value_rows + first * value_depth, value_depth, count, value_depth
            multiply(k, *rows, grad_panel, block.vectors, for_weights, 0, upcoming, run=run)
            through_softmax(block, first, count)
            value_sums.add(weight_rows, size, first, count)
            key_sums.add(score_rows, block.padded, first, count)
            columns = key_columns + first // run, transposed_stride(keys), width, words_in(count, run)
            multiply(k, *columns, for_scores, block.vectors, query_sums, first, upcoming, run=run)
        block.unpack(query_sums, width, for_query)
    key_sums.store(for_key)
    value_sums.store(for_value)


@implements(
    FusedAttentionGradient,
    on="cpu",
    when=lambda op, types, backend: is_supported(op.attention, types, backend),
    eager_from=0,
)
def bind_attention_gradient(
    program: ProgramBuilder, op: FusedAttentionGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    target, heads, (grad, out, peaks, totals, ends, *given) = current_target(), op.attention.heads, inputs
    (items, queries, width), (_, keys, value_width), size = heads[0].shape, heads[2].shape, block_size(target)
    arguments: list[Argument] = [queries, keys, width, value_width]
    arguments += peaks.address, totals.address, ends.address
    factors, gradients = ([arrays[each.source] for each in heads[:3]] for arrays in (given, outputs))
    layouts = *heads, heads[3], *heads[:3]
    for layout, array in zip(layouts, [*factors, out, grad, *gradients], strict=True):
        arguments += Matrix.arguments(program, layout, array)
    arguments += workspace(program, items, keys * width, keys * value_width, width * transposed_stride(keys))
    arguments += workspace(program, items, width * size, value_width * size, value_width * size, width * size)
    for padded in (ceil_div(each, size) * size for each in (width, value_width)):
        arguments += workspace(program, items, padded * size, padded * keys)
    masking, for_masks = Masking.bind(program, op.attention, given, items)
    work = items * queries * keys * (3 * width + 2 * value_width) / (2 * target.lanes)
    variant = attend_backward.variant(masking=masking, element=out.type.dtype.name)
    program.launch(variant, *arguments, *for_masks, tasks=items, work=work)
