"""Attention's backward kernel. It computes each tile of weights again, from the saved log-sum-exp."""

from collections.abc import Iterator, Sequence

from gluonlike.kernels.cpu.attention.tiles import (
    Block,
    Masking,
    Masks,
    Matrix,
    block_size,
    clear,
    copy_rows,
    is_supported,
    multiply,
    own_buffer,
    tile_size,
    transposed_stride,
    weight_of,
    whole_tiles,
    workspace,
)
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.transpose import transpose
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.fused_attention import FusedAttentionGradient


class _KeySums:
    """The gradient of the keys or the values: over all blocks, the sum of `tile @ rows of the block`."""

    def __init__(self, k: Builder, rest: Arguments, keys: Int, width: Int) -> None:
        self._k, self._keys, self._width, self._size = k, keys, width, block_size(k.target)
        self._panels, self._sums = own_buffer(k, rest), own_buffer(k, rest)
        clear(k, self._sums, (width + self._size - 1) // self._size * self._size * keys)

    def start(self, block: Block, matrix: Matrix) -> None:
        k, self._depth, (rows, stride) = self._k, block.count, matrix.from_row(block.first)
        for column, count, vectors in self._each_panel():
            panel, padded = self._panels + column * self._size, vectors * k.lanes
            with k.when(count < padded):
                clear(k, panel, block.count * padded)
            copy_rows(k, rows + column, stride, block.count, count, panel, padded)

    def add(self, tile: Pointer, stride: Int | int, first: Int, count: Int) -> None:
        for column, _, vectors in self._each_panel():
            panel = self._panels + column * self._size
            sums = self._sums + (column * self._keys + first * self._size)
            multiply(self._k, tile, stride, count, self._depth, panel, vectors, sums, 1)

    def store(self, matrix: Matrix) -> None:
        for column, count, _ in self._each_panel():
            sums = self._sums + column * self._keys
            copy_rows(self._k, sums, self._size, self._keys, count, matrix.start + column, matrix.stride)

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
) -> None:
    """A task takes a whole matrix, so that no two threads add to the same gradient."""
    size, tile = block_size(k.target), tile_size(k.target)
    query, key, value, out, for_query, for_key, for_value, grad = (
        Matrix.read(rest, k.task) for _ in range(8)
    )
    key_rows, value_rows, key_columns = (own_buffer(k, rest) for _ in range(3))
    query_panel, grad_panel, out_panel, query_sums = (own_buffer(k, rest) for _ in range(4))
    key_sums, value_sums = _KeySums(k, rest, keys, width), _KeySums(k, rest, keys, value_width)
    masks = Masks(k, masking, rest, k.task, queries, keys)
    peak, factor, mean_grad = (k.local_array(size) for _ in range(3))
    weights, for_weights, for_scores = (k.local_array(tile * size) for _ in range(3))

    copy_rows(k, *key, keys, width, key_rows, width)
    copy_rows(k, *value, keys, value_width, value_rows, value_width)
    transpose(k, *key, keys, width, key_columns, transposed_stride(keys))

    def load_statistics(block: Block, offset: Int) -> None:
        for column, lanes in block.columns():
            k.store(peak + column, k.load(peaks + (offset + column), lanes))
            k.store(factor + column, lanes.select(1 / k.load(totals + (offset + column), lanes), 0))
            # The mean gradient of a row's probabilities, weighted by them, is `grad · out`.
            total = k.variable(k.vector(0))
            for row in k.range(0, value_width):
                place = row * block.padded + column
                total.value = k.load(grad_panel + place).multiply_add(k.load(out_panel + place), total.value)
            k.store(mean_grad + column, total.value)

    def through_softmax(block: Block, first: Int, count: Int) -> None:
        """Turn the scores in `weights` into weights, and fill `for_scores`."""
        for column, _ in block.columns():
            highest, scale, mean = (k.load(each + column) for each in (peak, factor, mean_grad))
            for row in k.range(0, count):
                place, where = row * size + column, (first + row, column)
                probability = weight_of(masks.logit(k.load(weights + place), *where) - highest) * scale
                weight, arriving = masks.weights([probability, k.load(for_weights + place)], *where)
                k.store(weights + place, weight)
                gradient = masks.score_gradient(probability * (arriving - mean), *where)
                k.store(for_scores + (row * block.padded + column), gradient)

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
            rows = key_rows + first * width, width, whole_tiles(count, keys - first), width
            multiply(k, *rows, query_panel, block.vectors, weights, 0)
            rows = value_rows + first * value_width, value_width, count, value_width
            multiply(k, *rows, grad_panel, block.vectors, for_weights, 0)
            through_softmax(block, first, count)
            value_sums.add(weights, size, first, count)
            key_sums.add(for_scores, block.padded, first, count)
            columns = key_columns + first, transposed_stride(keys), width, count
            multiply(k, *columns, for_scores, block.vectors, query_sums, first)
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
    for sources, result in (given, out), (outputs, grad):
        for layout, array in zip(heads, [*(sources[each.source] for each in heads[:3]), result], strict=True):
            arguments += Matrix.arguments(program, layout, array)
    arguments += workspace(program, items, keys * width, keys * value_width, width * transposed_stride(keys))
    arguments += workspace(program, items, width * size, value_width * size, value_width * size, width * size)
    for padded in (ceil_div(each, size) * size for each in (width, value_width)):
        arguments += workspace(program, items, padded * size, padded * keys)
    masking, for_masks = Masking.bind(program, op.attention, given, items)
    work = items * queries * keys * (3 * width + 2 * value_width) / (2 * target.lanes)
    program.launch(attend_backward.variant(masking=masking), *arguments, *for_masks, tasks=items, work=work)
