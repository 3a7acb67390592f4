"""Matrix transposition, by square tiles that are transposed in registers."""

from collections.abc import Iterator

from gluonlike.core.sizes import example_of, least, most
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel, routine
from gluonlike.kernels.cpu.llvm.values import Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import ceil_div

_NARROWEST_BAND = 64
_PREFETCHED_ROWS = 48
_FEW_ROWS = 4
"""A square would be mostly empty for this many, such as the planes of a colour image."""


def load_pairs(k: Builder, even: Pointer, odd: Pointer, mask: Bool | None = None) -> Vector:
    """From two rows of bfloat16, words that hold an element of each."""
    low, high = (k.load(row, mask).reinterpret() for row in (even, odd))
    return (low >> 16 | high).reinterpret()


@routine
def transpose(
    k: Builder,
    source: Pointer,
    source_stride: Int,
    rows: Int,
    columns: Int,
    target: Pointer,
    target_stride: Int,
    *,
    element: str = "float32",
    in_pairs: bool = False,
    into: str | None = None,
) -> None:
    """`target[j, i] = source[i, j]` for a source of `rows` by `columns`.

    `in_pairs`, each of those rows is two of bfloat16, and the target gets the words of `load_pairs`.
    `into` is the target's element, if it differs.
    """
    source, target = source.of("bfloat16" if in_pairs else element), target.of(into or element)
    half_stride, source_stride = source_stride, source_stride * (1 + in_pairs)

    def load(line: Pointer, mask: Bool | None = None) -> Vector:
        return load_pairs(k, line, line + half_stride, mask) if in_pairs else k.load(line, mask)

    for row, height in k.blocks(0, rows, k.lanes):
        # The hardware's prefetcher follows no more than a few lines, and none across a page.
        ahead = (rows - row - height).at_most(_PREFETCHED_ROWS) * source_stride
        for column, width in k.blocks(0, columns, k.lanes):
            origin = source + (row * source_stride + column)
            destination = target + (column * target_stride + row)
            # With fewer rows than lanes, what spills over is overwritten by the next square.
            may_spill = (height == target_stride) & (column + 2 * k.lanes <= columns)
            is_whole = ((height == k.lanes) & (width == k.lanes)) | may_spill
            # At an edge, the last row and column stand in for those beyond.
            lines = [origin + source_stride * (height - 1).at_most(i) for i in range(k.lanes)]
            with k.when(is_whole):
                square = _transposed([load(line) for line in lines])
                for line in lines:
                    (line + ahead).prefetch(level=2)
                    if in_pairs:
                        (line + (ahead + half_stride)).prefetch(level=2)
                for j, vector in enumerate(square):
                    k.store(destination + target_stride * j, vector)
            with k.when(~is_whole):
                across, down = k.first_lanes(width), k.first_lanes(height)
                square = _transposed([load(line, across) for line in lines])
                for j in reversed(range(k.lanes)):
                    k.store(destination + target_stride * (width - 1).at_most(j), square[j], down)


@routine
def transpose_gathered(
    k: Builder,
    source: Pointer,
    rows: Pointer,
    first: Int,
    end: Int,
    run: Int,
    columns: Pointer,
    depth: Int,
    target: Pointer,
    stride: Int,
) -> None:
    """`target[i - first, j] = source[rows[i] + columns[j]]`, where `rows` come in consecutive `run`s.

    Whole squares are written, so `target` needs room for up to a vector more in both directions.
    """
    first_length = run - first % run
    for column in k.range(0, depth, k.lanes):
        lines = [source + columns.word((depth - 1).at_most(column + j)).load_int() for j in range(k.lanes)]
        row, length = k.variable(first), k.variable(first_length)
        with k.forever() as done:
            start, stop = row.value, (row.value + length.value).at_most(end)
            k.jump_if(start >= end, done)
            offset = rows.word(start).load_int()
            for index, mask in k.short_spans(0, stop - start):
                square = _transposed([k.load(line + (offset + index), mask) for line in lines])
                for i, vector in enumerate(square):
                    k.store(target + ((start - first + index + i) * stride + column), vector)
            row.value, length.value = stop, run


def _transposed(square: list[Vector]) -> list[Vector]:
    """Interleaving the top half with the bottom half, log2(lanes) times, transposes."""
    lanes = len(square)
    half = lanes // 2
    interleavings = [[start + lane // 2 + lane % 2 * lanes for lane in range(lanes)] for start in (0, half)]
    for _ in range(half.bit_length()):
        square = [square[i].shuffle(square[i + half], picks) for i in range(half) for picks in interleavings]
    return square


def _interleaved(rows: list[Vector]) -> Iterator[Vector]:
    """The first lane of every row, then the second, and so on."""
    lanes = rows[0].lanes
    for first in range(0, len(rows) * lanes, lanes):
        origins = [divmod(first + lane, len(rows)) for lane in range(lanes)]
        vector = rows[0].shuffle(rows[0], [column for column, _ in origins])
        for number, values in enumerate(rows[1:], 1):
            picks = [lanes + column if row == number else lane for lane, (column, row) in enumerate(origins)]
            vector = vector.shuffle(values, picks)
        yield vector


@kernel
def transpose_bands(
    k: Builder,
    source: Pointer,
    target: Pointer,
    rows: Int,
    columns: Int,
    band_size: Int,
    count: Int,
    tasks: Int,
    *,
    element: str,
    few_rows: int | None,
) -> None:
    """`count` bands, each a few lines along the longer side of one of the matrices."""
    source, target, is_tall = source.of(element), target.of(element), rows >= columns
    length = is_tall.select(rows, columns)
    bands = (length + band_size - 1) // band_size
    for band in k.range(count * k.task // tasks, count * (k.task + 1) // tasks):
        matrix, first = band // bands * rows * columns, band % bands * band_size
        size = (length - first).at_most(band_size)
        row, column = is_tall.select(first, 0), is_tall.select(0, first)
        height, width = is_tall.select(size, rows), is_tall.select(columns, size)
        origin, destination = matrix + row * columns + column, matrix + column * rows + row
        start, into = source + origin, target + destination
        if few_rows:
            whole = width - width % k.lanes
            for x in k.range(0, whole, k.lanes):
                lines = [k.load(start + (columns * line + x)) for line in range(few_rows)]
                for number, vector in enumerate(_interleaved(lines)):
                    k.store(into + (x * few_rows + number * k.lanes), vector)
            start, into, width = start + whole, into + whole * few_rows, width - whole
        # Either way a vector's worth of long lines is followed, which the hardware can prefetch.
        for x, some in k.blocks(0, width, is_tall.select(k.lanes, band_size)):
            transpose(k, start + x, columns, height, some, into + x * rows, rows, element=element)


def launch_transposes(
    program: ProgramBuilder, source: Address, target: Address, batch: int, rows: int, columns: int
) -> None:
    length, wanted = most(rows, columns), 8 * thread_count()
    band_size = _NARROWEST_BAND * most(1, least(8, batch * length // (_NARROWEST_BAND * wanted)))
    count = batch * ceil_div(length, band_size)
    tasks = least(count, wanted)
    work = batch * rows * columns / 2
    few_rows = rows if type(rows) is int and rows <= _FEW_ROWS < example_of(columns) else None
    program.launch(
        transpose_bands.variant(element=target.dtype.name, few_rows=few_rows),
        source,
        target,
        rows,
        columns,
        band_size,
        count,
        tasks,
        tasks=tasks,
        work=work,
    )
