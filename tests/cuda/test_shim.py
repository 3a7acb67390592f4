"""The shim runs correct kernels as a GPU would."""

import numpy as np
import pytest

from tests.support import shim

pytestmark = pytest.mark.usefixtures("order")

ROW_SUMS = """
template <int warps> __device__ __forceinline__ float block_sum(float value) {
    __shared__ float partial[warps];
    for (int distance = 16; distance; distance /= 2) value += __shfl_xor_sync(0xffffffff, value, distance);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    float total = 0;
    for (int warp = 0; warp < blockDim.x / 32; ++warp) total += partial[warp];
    return total;
}
extern "C" __global__ void __launch_bounds__(1024) row_sums(
        const float* __restrict__ rows, float* __restrict__ sums, long long width) {
    float value = 0;
    for (long long i = threadIdx.x; i < width; i += blockDim.x) value += rows[blockIdx.x * width + i];
    value = block_sum<32>(value);
    if (threadIdx.x == 0) sums[blockIdx.x] = value;
}
"""


@pytest.fixture(params=shim.ORDERS)
def order(request):
    with shim.thread_order(request.param):
        yield request.param


def apply(expression, values, input_type="float", output_type="float", dtype=np.float32):
    code = f"""#include <cuda_fp16.h>
    extern "C" __global__ void apply(const {input_type}* input, {output_type}* output, long long size) {{
        for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) {{
            {input_type} x = input[i];
            output[i] = {expression};
        }}
    }}"""
    output = np.zeros(values.shape, dtype)
    shim.launch(code, "apply", (3,), (50,), (values, output, np.int64(values.size)))
    return output


@pytest.mark.parametrize("threads", [32, 96, 1024])
def test_shuffles_and_shared_memory_sum_rows(threads):
    rows = np.random.default_rng(0).integers(-99, 99, (5, 1500)).astype(np.float32)
    sums = np.zeros(5, np.float32)
    shim.launch(ROW_SUMS, "row_sums", 5, threads, (rows, sums, np.int64(1500)))
    np.testing.assert_array_equal(sums, rows.sum(axis=1))


def test_a_whole_warp_may_leave_before_the_others_shuffle():
    code = """extern "C" __global__ void swap(double* x) {
        if (threadIdx.x >= 32) return;
        x[threadIdx.x] = __shfl_xor_sync(0xffffffff, x[threadIdx.x], 5);
    }"""
    x = np.arange(32) / 3
    shim.launch(code, "swap", 1, 64, (x,))
    np.testing.assert_array_equal(x, (np.arange(32) ^ 5) / 3)


@pytest.mark.parametrize("barrier", ["", "__syncthreads();"])
def test_blocks_and_threads_run_in_the_chosen_order(order, barrier):
    code = f"""extern "C" __global__ void record(int* turns, int* next) {{
        {barrier} turns[blockIdx.x * blockDim.x + threadIdx.x] = next[0]++;
    }}"""
    turns = np.zeros(120, np.int32)
    shim.launch(code, "record", 3, 40, (turns, np.zeros(1, np.int32)), find_races=False)
    assert turns.tolist() == sorted(range(120), reverse=order == "reverse")


def test_scalars_arrive_in_their_places():
    code = """extern "C" __global__ void store(float a, long long* out, long long b, float c) {
        out[0] = a; out[1] = b; out[2] = c;
    }"""
    out = np.zeros(3, np.int64)
    shim.launch(code, "store", 1, 1, (np.float32(3), out, np.int64(2**40 + 1), np.float32(-7)))
    assert out.tolist() == [3, 2**40 + 1, -7]


def test_overlapping_views_are_updated_once():
    code = """extern "C" __global__ void add(float* a, float* b) {
        a[threadIdx.x] += 1;
        b[threadIdx.x] *= 2;
    }"""
    x = np.arange(6, dtype=np.float32)
    shim.launch(code, "add", 1, 4, (x[1:2], x[1:3]))
    assert x.tolist() == [0, 4, 6, 8, 10, 5]


def test_every_half_widens_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[~np.isnan(halves)]
    assert apply("__half2float(x)", halves, input_type="__half").tobytes() == halves.astype("f4").tobytes()


def test_floats_round_to_the_nearest_half_and_ties_to_even():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = np.append((halves[:-1] + halves[1:]) / 2, np.float32(65520))
    extremes = np.float32([1e-40, 65536, 1e30, np.inf])
    values = np.concatenate([halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), extremes])
    values = np.concatenate([values, -values])
    with np.errstate(over="ignore"):
        expected = values.astype(np.float16)
    assert apply("__float2half(x)", values, output_type="__half", dtype="f2").tobytes() == expected.tobytes()


def test_nan_survives_half_precision():
    assert np.isnan(apply("__half2float(__float2half(x))", np.float32([np.nan]))).all()


@pytest.mark.parametrize(
    ("expression", "formula"),
    [
        ("expf(x) + 2 * expm1f(x) + tanhf(x)", lambda x: np.exp(x) + 2 * np.expm1(x) + np.tanh(x)),
        ("logf(x) + 2 * log1pf(x) + 9 * sqrtf(x)", lambda x: np.log(x) + 2 * np.log1p(x) + 9 * np.sqrt(x)),
        ("fmaf(fabsf(-x), copysignf(x, -1.f), -1.f)", lambda x: -x * x - 1),
        ("min(max(x, 1.f), 2.f) + min(i, 3LL)", lambda x: x.clip(1, 2) + np.arange(x.size).clip(0, 3)),
        ("max(x, __int_as_float(0x7fffffff))", lambda x: x),
    ],
)
def test_mathematical_functions_match_numpy(expression, formula):
    x = np.linspace(0.25, 3, 200, dtype=np.float32)
    np.testing.assert_allclose(apply(expression, x), formula(x.astype(np.float64)), rtol=1e-6)
