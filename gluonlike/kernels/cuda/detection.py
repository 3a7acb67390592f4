"""Kernels for the sequential part of non-maximum suppression, and for ROI pooling."""

from collections.abc import Sequence

from gluonlike.kernels.cuda.source import CudaKernel, unravel
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.detection.nms import Suppress
from gluonlike.ops.detection.roi import FARTHEST, RegionAverage, RegionMax, image_range

_BOX = """
struct Box { float left, top, right, bottom; };
template <typename T> __device__ Box box_at(const T* at) {
  return Box{get(at), get(at + 1), get(at + 2), get(at + 3)};
}
__device__ float area(Box box, float margin) {
  return maximum(box.right - box.left + margin, 0.0f) * maximum(box.bottom - box.top + margin, 0.0f);
}
__device__ float overlap(Box one, Box other, float margin) {
  const float shared = area(Box{maximum(one.left, other.left), maximum(one.top, other.top),
                                minimum(one.right, other.right), minimum(one.bottom, other.bottom)}, margin);
  return shared > 0.0f ? shared / (area(one, margin) + area(other, margin) - shared) : 0.0f;
}
"""

# All threads walk the list together, and only strike out rows ahead, so they agree on each survivor.
_SUPPRESS = """
for (Index list = blockIdx.x; list < batch; list += gridDim.x) {
  Index* open = remaining + list * contenders;
  for (Index i = threadIdx.x; i < contenders; i += blockDim.x) open[i] = ranked[list * contenders + i];
  __syncthreads();
  Index kept = 0;
  for (Index i = 0; i < contenders && kept < count; ++i) {
    const Index row = open[i];
    if (row < 0) continue;
    if (threadIdx.x == 0) survivors[list * count + kept] = row;
    ++kept;
    const auto* best = rows + (list * length + row) * fields;
    for (Index j = i + 1 + threadIdx.x; j < contenders; j += blockDim.x) {
      if (open[j] < 0) continue;
      const auto* rival = rows + (list * length + open[j]) * fields;
      if (id >= 0 && truncf(get(best + id)) != truncf(get(rival + id))) continue;
      if (overlap(box_at(best + corners), box_at(rival + corners), margin) > threshold) open[j] = -1;
    }
    __syncthreads();
  }
  for (Index i = kept + threadIdx.x; i < count; i += blockDim.x) survivors[list * count + i] = -1;
}
"""


@implements(Suppress, on="gpu", when=lambda op, types, backend: types[0].dtype in backend.dtypes)
def bind_suppress(
    program: ProgramBuilder, op: Suppress, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    """A block for each list of rows."""
    (rows, ranked), (survivors,) = inputs, outputs
    batch, length, fields = rows.type.shape
    kernel = CudaKernel("suppress")
    kernel.pointer("rows", rows.address)
    kernel.pointer("ranked", ranked.address)
    kernel.pointer("remaining", program.scratch(ranked.type.size, ranked.type.dtype))
    kernel.pointer("survivors", survivors.address)
    kernel.integers(batch=batch, length=length, fields=fields, contenders=ranked.type.shape[1])
    kernel.integers(count=op.count, corners=op.coord_start, id=op.id_index)
    kernel.number("threshold", op.threshold)
    kernel.number("margin", op.margin)
    kernel.launch(program, _SUPPRESS, batch, helpers=_BOX)


_REGION = f"""
{unravel("i", ["region", "row", "column", "channel"], ["rows", "columns", "channels"])}
const float number = get(rois + region * 5);
if (!(number < batch)) no_image[0] = 1;
if (!(number > -1.0f && number < batch)) {{ put(pooled + i, 0.0f); continue; }}
const auto* image = images + (Index)number * height * width * channels + channel;
const auto corner = [&](int field) {{
  return fminf(fmaxf(get(rois + region * 5 + field) * scale, -farthest), farthest);
}};
"""

_MAXIMUM = """
const auto rounded = [](float x) { return (Index)x + (Index)(2.0f * (x - truncf(x))); };
struct Range { Index start, stop; };
const auto touched = [&](float low, float high, Index place, Index bins, Index size) {
  const Index first = rounded(low);
  const float length = fmaxf(rounded(high) - first + 1, 1.0f) / bins;
  const Index start = first + (Index)(place * length), stop = first + (Index)ceilf((place + 1) * length);
  return Range{start > 0 ? start : 0, stop < size ? stop : size};
};
const Range ys = touched(corner(2), corner(4), row, rows, height);
const Range xs = touched(corner(1), corner(3), column, columns, width);
float best = ys.start < ys.stop && xs.start < xs.stop ? MINUS_INFINITY : 0.0f;
for (Index y = ys.start; y < ys.stop; ++y)
  for (Index x = xs.start; x < xs.stop; ++x) best = fmaxf(best, get(image + (y * width + x) * channels));
put(pooled + i, best);
"""

_AVERAGE = """
struct Axis { float start, length, count; Index first, stop, size, origin; };
const auto axis = [&](float low, float high, Index place, Index bins, Index size) {
  if (aligned) { low -= 0.5f; high -= 0.5f; }
  if (tiled) size /= bins;
  const float length = (aligned ? high - low : fmaxf(high - low, 1.0f)) / bins;
  const float start = low + place * length;
  const float count = samples > 0 ? (float)samples : ceilf(length);
  const float skipped = floorf((-2.0f - start) * count / length);
  const float first = samples > 0 ? 0.0f : fmaxf(fminf(skipped, count), 0.0f);
  const float stop = samples > 0 ? count : fminf(count, first + (2 * size + 8));
  return Axis{start, length, count, (Index)first, (Index)stop, size, tiled ? place * size : 0};
};
struct Sample { bool is_inside; Index before, after; float fraction; };
const auto sample = [](Axis on, Index n) {
  const float position = on.start + (n + 0.5f) * on.length / on.count;
  const float held = fminf(fmaxf(position, 0.0f), on.size - 1);
  const Index before = (Index)held;
  // On a pixel, take two halves of it: zero times an infinite neighbour would be NaN.
  const bool is_between = held > before && before + 1 < on.size;
  const bool is_inside = position >= -1.0f && position <= on.size;
  const Index first = on.origin + before;
  return Sample{is_inside, first, first + is_between, is_between ? held - before : 0.5f};
};
const Axis ys = axis(corner(2), corner(4), row, rows, height);
const Axis xs = axis(corner(1), corner(3), column, columns, width);
float total = 0.0f;
for (Index m = ys.first; m < ys.stop; ++m)
  for (Index n = xs.first; n < xs.stop; ++n) {
    const Sample y = sample(ys, m), x = sample(xs, n);
    if (!y.is_inside || !x.is_inside) continue;
    const auto across = [&](Index line) {
      const auto* pixels = image + line * width * channels;
      const float left = get(pixels + x.before * channels), right = get(pixels + x.after * channels);
      return left * (1.0f - x.fraction) + right * x.fraction;
    };
    total += (across(y.before) * (1.0f - y.fraction) + across(y.after) * y.fraction) / (ys.count * xs.count);
  }
put(pooled + i, total);
"""


def _region_kernel(name: str, op: RegionMax | RegionAverage, arrays: Sequence[View]) -> CudaKernel:
    """A kernel with the parameters that `_REGION` reads."""
    kernel = CudaKernel(name)
    for parameter, array in zip(("images", "rois", "pooled"), arrays, strict=True):
        kernel.pointer(parameter, array.address)
    batch, height, width, channels = arrays[0].type.shape
    kernel.integers(batch=batch, height=height, width=width, channels=channels)
    kernel.integers(rows=op.bins[0], columns=op.bins[1])
    kernel.number("scale", op.scale)
    kernel.number("farthest", FARTHEST)
    kernel.flag("no_image", image_range(batch).report)
    return kernel


@implements(RegionMax, on="gpu")
def bind_region_maxima(
    program: ProgramBuilder, op: RegionMax, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    kernel = _region_kernel("region_maxima", op, [*inputs, *outputs])
    kernel.launch_for_each(program, outputs[0].type.size, _REGION + _MAXIMUM)


@implements(RegionAverage, on="gpu")
def bind_region_averages(
    program: ProgramBuilder, op: RegionAverage, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    kernel = _region_kernel("region_averages", op, [*inputs, *outputs])
    kernel.integers(samples=op.samples, aligned=op.aligned, tiled=op.tiled)
    kernel.launch_for_each(program, outputs[0].type.size, _REGION + _AVERAGE)
