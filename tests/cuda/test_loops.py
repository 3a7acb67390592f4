"""Loops on views of any alignment and length, against NumPy. Each allocation has its exact size."""

import numpy as np
import pytest

from gluonlike.core.devices import activated
from gluonlike.core.types import ArrayType
from gluonlike.kernels.backend import BACKENDS
from gluonlike.kernels.cuda import loops, source
from gluonlike.kernels.expression import record
from gluonlike.kernels.registry import in_slots
from gluonlike.kernels.view import View
from tests.cuda.comparison import both_floats, watch_kernels

UNTOUCHED = 77


def whole_numbers(shape, dtype="float32"):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def run_loop(gpu, function, reads, write_shapes, totals=0, starts=(0,)):
    """Operand n starts `starts[n]` elements into its allocation. Returns the writes and the totals."""
    domain, backend = reads[0].shape, BACKENDS["gpu"]
    shapes = [*write_shapes, *[domain[-1:]] * totals]
    operands = [*reads, *(np.full(shape, UNTOUCHED, reads[0].dtype) for shape in shapes)]
    starts = np.resize(starts, len(operands)).tolist()
    padded = [np.insert(x.ravel(), 0, [UNTOUCHED] * n) for x, n in zip(operands, starts, strict=True)]
    slots = in_slots([ArrayType(x.shape, x.dtype) for x in padded])
    views = [
        View.contiguous(s.address + n, *x.shape) for s, n, x in zip(slots, starts, operands, strict=True)
    ]
    first_total = len(reads) + len(write_shapes)
    with activated(gpu):
        program = backend.builder(len(views))
        sums = [view.address for view in views[first_total:]]
        formula = record(function, len(reads))
        backend.loop(program, formula, domain, views[: len(reads)], views[len(reads) : first_total], sums)
        arrays = [backend.upload(x) for x in padded]
        backend.link(program).run(arrays.copy())
        arrays = [array.get() for array in arrays]
    assert all((array[:n] == UNTOUCHED).all() for array, n in zip(arrays, starts, strict=True))
    return [a[n:].reshape(x.shape) for a, n, x in zip(arrays, starts, operands, strict=True)][len(reads) :]


def assert_all_equal(actual, expected):
    for ours, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, wanted)


@pytest.fixture
def always_packed(monkeypatch):
    monkeypatch.setattr(loops, "_PACKED_FROM", 0)


alignments = pytest.mark.parametrize("starts", [(0,), (1, 2, 3), (0, 0, 2, 1)], ids=str)


@both_floats
@alignments
@pytest.mark.parametrize("shape", [(5, 4), (3, 33), (7, 34), (2, 1031), (300, 8), (6, 3)], ids=str)
def test_elementwise_results(gpu, always_packed, dtype, starts, shape):
    rows, columns = shape
    x, bias, scale = (whole_numbers(each, dtype) for each in (shape, (columns,), (rows, 1)))

    def function(m, x, bias, scale):
        return x * scale + bias + m.column(), scale + 1

    results = run_loop(gpu, function, [x, bias, scale], [shape, (rows, 1)], starts=starts)
    assert_all_equal(results, [x * scale + bias + np.arange(columns), scale + 1])


@alignments
def test_bytes_are_copied(gpu, always_packed, starts):
    x = np.arange(1001).astype("uint8")
    assert_all_equal(run_loop(gpu, lambda m, x: x, [x], [x.shape], starts=starts), [x])


@both_floats
@alignments
@pytest.mark.parametrize("columns", [127, 129, 130, 1027])
def test_what_lies_beyond_a_row_takes_no_part_in_its_reductions(gpu, dtype, starts, columns):
    x = whole_numbers((3, columns), dtype) - 5

    def function(m, x):
        return x - m.row_max(x), m.row_sum(x + 5)

    results = run_loop(gpu, function, [x], [x.shape, (3, 1)], starts=starts)
    assert_all_equal(results, [x - x.max(1, keepdims=True), (x + 5).sum(1, keepdims=True)])


@both_floats
@pytest.mark.parametrize("starts", [(0,), (1, 2, 3)], ids=str)
@pytest.mark.parametrize(
    ("rows", "columns", "launches"),
    [
        (2, 1, 1),
        (64, 37, 1),
        (65, 37, 2),
        (256, 67, 1),
        (700, 35, 2),
        (4100, 4, 2),
        (9000, 3, 2),
        (9, 2000, 1),
    ],
)
def test_columns_are_summed_in_at_most_two_launches(gpu, monkeypatch, dtype, starts, rows, columns, launches):
    x, kernels = whole_numbers((rows, columns), dtype), watch_kernels(monkeypatch)
    results = run_loop(gpu, lambda m, x: (2 * x, x, x > 2), [x], [x.shape], totals=2, starts=starts)
    assert_all_equal(results, [2 * x, x.sum(0, "float64"), (x > 2).sum(0)])
    assert len(kernels) == launches


def test_a_billion_rows_take_two_launches_too(gpu, monkeypatch):
    kernels, program = watch_kernels(monkeypatch), BACKENDS["gpu"].builder(2)
    x, total = in_slots([ArrayType((10**9, 12)), ArrayType((12,))])
    loops.launch_loop(program, record(lambda m, x: x, 1), x.shape, [x], [], [total.address])
    assert len(kernels) == 2


def test_a_small_grid_loops_over_all_the_work(gpu, monkeypatch):
    monkeypatch.setattr(source, "_MOST_BLOCKS", 2)
    x = whole_numbers((600, 131))
    results = run_loop(gpu, lambda m, x: (m.row_sum(x), x, x * m.row_max(x)), [x], [(600, 1)], totals=2)
    assert_all_equal(results, [x.sum(1, keepdims=True), x.sum(0), (x * x.max(1, keepdims=True)).sum(0)])
    assert_all_equal(run_loop(gpu, lambda m, x: -x, [x], [x.shape]), [-x])
