"""Kernels for embeddings and class labels. Indices are checked, and clipped.

They do what the references do, but in launches that a CUDA graph can hold.
"""

from collections.abc import Sequence

from gluonlike.core.op import Op
from gluonlike.core.ranges import Range
from gluonlike.core.types import FLOAT16, FLOAT32, FLOAT64, INT32, INT64, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cuda.source import THREADS, CudaKernel, block
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.softmax import IGNORED, ClassLabels, label_range
from gluonlike.ops.tensor.gather import ScatterRows, TakeRows, id_range

_MOST_CHECKED = 1 << 18
"""One block checks all the indices."""
_MOST_SCATTERED = 1 << 13
"""Finding repeats compares every pair of indices."""


def _is_readable(indices: ArrayType, most: int) -> bool:
    return indices.dtype in (FLOAT16, FLOAT32, FLOAT64, INT32, INT64) and indices.size <= most


def _read(kernel: CudaKernel, name: str, array: View, position: str) -> str:
    at = f"{kernel.pointer(name, array.address)} + {position}"
    return f"(double)get({at})" if array.address.dtype == FLOAT16 else f"(double)*({at})"


def _clip(kernel: CudaKernel, indices: View, position: str, rows: int) -> str:
    """Declare `row`. NaN gives 0."""
    kernel.integer("rows", rows)
    return f"""const double index = {_read(kernel, "indices", indices, position)};
const Index row = index >= rows ? rows - 1 : index > 0 ? (Index)index : 0;"""


def _launch_range_check(program: ProgramBuilder, indices: View, allowed: Range, *weights: View) -> None:
    """As `Range.check`, it reports the largest value, or else the smallest. A weight of zero excuses one."""
    kernel = CudaKernel("check_range")
    value = _read(kernel, "indices", indices, "i")
    for array in weights:
        value = f"{_read(kernel, 'weights', array, 'i')} != 0 ? {value} : 0"
    kernel.integers(count=indices.type.size, high=int(allowed.high))
    kernel.number("low", allowed.low)
    kernel.flag("flag", allowed.report)
    body = f"""__shared__ double extremes[{2 * THREADS}];
double largest = MINUS_INFINITY, smallest = -largest;
const auto include = [&](double above, double below) {{
  if (above != above || above > largest) largest = above;
  if (below < smallest) smallest = below;
}};
for (Index i = threadIdx.x; i < count; i += blockDim.x) {{
  const double value = {value};
  include(value, value);
}}
extremes[2 * threadIdx.x] = largest;
extremes[2 * threadIdx.x + 1] = smallest;
__syncthreads();
if (threadIdx.x == 0 && flag[0] == 0) {{
  for (unsigned other = 1; other < blockDim.x; other++) include(extremes[2 * other], extremes[2 * other + 1]);
  const auto holds = [&](double x) {{ return x < high + 1 && (x > (double)low - 1 || x == low); }};
  const double suspect = holds(largest) ? smallest : largest;
  if (!holds(suspect)) {{ flag[0] = 1; flag[1] = suspect; }}
}}"""
    kernel.launch(program, body, blocks=1, threads=min(THREADS, indices.type.size))


def _reads_labels(op: ClassLabels, types: Sequence[ArrayType], backend: Backend) -> bool:
    return op.infer(*types).dtype == FLOAT32 and all(_is_readable(type, _MOST_CHECKED) for type in types)


@implements(ClassLabels, on="gpu", when=_reads_labels)
def bind_labels(
    program: ProgramBuilder, op: ClassLabels, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (labels, *weights), (out,) = inputs, outputs
    _launch_range_check(program, labels, label_range(op.classes, labels.type.dtype), *weights)
    kernel = CudaKernel("read_labels")
    kernel.pointer("out", out.address)
    kernel.integers(classes=op.classes, ignored=IGNORED)
    body = f"""const double label = {_read(kernel, "labels", labels, "i")};
out[i] = (float)(label > -1 && label < classes ? (Index)label : ignored);"""
    kernel.launch_for_each(program, out.type.size, body)


def _moves_rows(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    most = _MOST_SCATTERED if isinstance(op, ScatterRows) else _MOST_CHECKED
    return types[0].dtype in backend.dtypes and _is_readable(types[1], most)


@implements(TakeRows, on="gpu", when=_moves_rows)
def bind_take_rows(
    program: ProgramBuilder, op: TakeRows, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (table, indices), (out,) = inputs, outputs
    rows, width = table.shape
    _launch_range_check(program, indices, id_range(rows, indices.type.dtype))
    kernel = CudaKernel("take_rows")
    kernel.pointer("table", table.address)
    kernel.pointer("out", out.address)
    kernel.integer("width", width)
    body = _clip(kernel, indices, "i / width", rows), "out[i] = table[row * width + i % width];"
    kernel.launch_for_each(program, out.type.size, "\n".join(body))


@implements(ScatterRows, on="gpu", when=_moves_rows)
def bind_scatter_rows(
    program: ProgramBuilder, op: ScatterRows, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    """The first position of each row adds up all its repeats in order, so the last bits never vary."""
    (values, indices), (table,) = inputs, outputs
    count, width = values.shape
    targets, following, leads = (program.scratch(count, INT64) for _ in range(3))
    program.backend.fill(program, 0, table)

    kernel = CudaKernel("clip_indices")
    kernel.pointer("targets", targets)
    kernel.launch_for_each(program, count, _clip(kernel, indices, "i", op.rows) + "\ntargets[i] = row;")

    kernel = CudaKernel("link_repeats")
    for name, address in ("targets", targets), ("following", following), ("leads", leads):
        kernel.pointer(name, address)
    body = (
        "const Index row = targets[i];",
        "Index first = i, next = -1;",
        block(
            "for (Index other = count - 1; other >= 0; other--) if (targets[other] == row)",
            "first = other;",
            "if (other > i) next = other;",
        ),
        "following[i] = next;",
        "leads[i] = first == i ? row : -1;",
    )
    kernel.launch_for_each(program, count, "\n".join(body))

    kernel = CudaKernel("sum_repeats")
    arrays = {"values": values.address, "following": following, "leads": leads, "table": table.address}
    for name, address in arrays.items():
        kernel.pointer(name, address)
    kernel.integer("width", width)
    kernel.launch_for_each(program, values.type.size, _SUM_REPEATS)


_SUM_REPEATS = """const Index row = leads[i / width], column = i % width;
if (row < 0) continue;
float total = 0;
for (Index at = i / width; at >= 0; at = following[at]) total += get(values + at * width + column);
put(table + row * width + column, total);"""
