"""The shim catches planted bugs."""

import numpy as np
import pytest

from tests.support import shim

FILL = """extern "C" __global__ void __launch_bounds__(4 * 32) fill(float* out, long long size) {
    if (threadIdx.x < size) out[threadIdx.x] = 1;
}"""
OUT = np.zeros(4, np.float32)
SIZE = np.int64(4)

MIRROR = """__shared__ float staged[64];
    staged[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = staged[63 - threadIdx.x];"""


def run(body, blocks=1, threads=64, **options):
    out = np.zeros(64, np.float32)
    code = f'extern "C" __global__ void planted(float* out) {{\n{body}\n}}'
    shim.launch(code, "planted", blocks, threads, (out,), **options)
    return out


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(MIRROR.replace("__syncthreads();", ""), id="no barrier after writing"),
        pytest.param(MIRROR + "staged[threadIdx.x] = 0;", id="no barrier before writing again"),
        pytest.param("out[0] = threadIdx.x;", id="threads write one element"),
        pytest.param("out[threadIdx.x] = blockIdx.x;", id="blocks write one element"),
        pytest.param("__shared__ float never_written; out[0] = never_written;", id="unwritten shared memory"),
    ],
)
def test_a_race_is_found(body):
    with pytest.raises(shim.RaceError, match=r"planted .* argument 0"):
        run(body, blocks=2)


def test_a_kernel_with_barriers_is_compared_on_every_launch():
    code = """extern "C" __global__ void late(float* out, long long racing) {
        __syncthreads();
        if (racing) out[0] = threadIdx.x;
    }"""
    for _ in range(20):
        shim.launch(code, "late", 1, 2, (OUT, np.int64(0)))
    with pytest.raises(shim.RaceError):
        shim.launch(code, "late", 1, 2, (OUT, np.int64(1)))


def test_shared_memory_is_garbage_in_every_block_and_inside_templates():
    code = """template <int size>
    __device__ float* scratch() { __shared__ float values[size]; return values; }
    extern "C" __global__ void peek(float* out) {
        __shared__ float own;
        out[2 * blockIdx.x] = own;
        out[2 * blockIdx.x + 1] = scratch<9>()[8];
        own = scratch<9>()[8] = 1;
    }"""
    out = np.zeros(6, np.float32)
    shim.launch(code, "peek", 3, 1, (out,), find_races=False)
    assert np.isnan(out).all()


@pytest.mark.parametrize(
    ("body", "threads", "message"),
    [
        ("if (threadIdx.x < 40) __syncthreads();", 64, "barrier on line 2, but thread 40 never"),
        ("if (threadIdx.x < 32) __syncthreads();\nelse __syncthreads();", 64, "line 2, but thread 32 never"),
        ("if (threadIdx.x != 7) __shfl_xor_sync(0xffffffff, 1, 1);", 64, "shuffle .* thread 7 never"),
        ("__shfl_xor_sync(0xffffffff, 1, 1);", 40, "thread 40 does not exist"),
    ],
)
def test_divergence_is_reported_and_the_next_launch_works(body, threads, message):
    with pytest.raises(shim.DivergenceError, match=message):
        run(body, threads=threads)
    assert run(MIRROR).tolist() == list(range(63, -1, -1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((OUT,), "takes 2 arguments, but got 1"),
        ((OUT, 4), "Argument 1 .* int64 scalar, but is a Python int"),
        ((OUT, np.int32(4)), "int64 scalar, but is a NumPy int32 scalar"),
        ((OUT, np.array(4)), "int64 scalar, but is an array of int64"),
        ((np.zeros(4), SIZE), "Argument 0 .* array of float32, but is an array of float64"),
        ((np.float32(0), SIZE), "array of float32, but is a NumPy float32 scalar"),
        ((np.broadcast_to(OUT, 4), SIZE), "read-only"),
        ((np.zeros(17, np.uint8)[1:].view(np.float32), SIZE), "misaligned"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    with pytest.raises(TypeError, match=message):
        shim.launch(FILL, "fill", 1, 4, arguments)


@pytest.mark.parametrize(
    ("grid", "block", "message"),
    [
        (0, 1, "blocks, but got 0"),
        (2**31, 1, "1 to 2147483647 blocks"),
        (1, 0, "threads a block, but got 0"),
        (1, 129, "1 to 128 threads"),
        ((2, 2), 1, "one-dimensional"),
    ],
)
def test_launches_beyond_the_limits_are_refused(grid, block, message):
    with pytest.raises(shim.LaunchError, match=message):
        shim.launch(FILL, "fill", grid, block, (OUT, SIZE))


def test_a_block_has_at_most_1024_threads():
    with pytest.raises(shim.LaunchError, match="1 to 1024 threads"):
        run(MIRROR, threads=1025)


@pytest.mark.parametrize(
    ("body", "message"),
    [("out[0] = missing;", r"planted\.cu:2.*missing"), ("__shfl_xor_sync(0xffff, 1, 1);", "whole warp")],
)
def test_source_that_cannot_run_is_refused_with_the_reason(body, message):
    with pytest.raises(shim.CompileError, match=message):
        run(body)


QUAD = "struct __align__(16) Quad { float at[4]; };"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("out[threadIdx.x + 1] = 1;", "thread 63 .* writes 4 bytes at offset 256 of .* 0, which has 256"),
        ("out[threadIdx.x] = out[(int)threadIdx.x - 1];", "thread 0 .* reads 4 bytes at offset -4"),
        ("out[1LL << 40] = 1;", "writes 4 bytes at offset"),
        (QUAD + "*(Quad*)(out + 64) = Quad{};", "writes 16 bytes at offset 256"),
        (QUAD + "Quad q = *(Quad*)(out + 2); *(Quad*)out = q;", "reads 16 bytes at a misaligned address"),
        (MIRROR.replace("63 -", "64 -"), "thread 0 .* beyond an array on line 5"),
        ("float own[4] = {}; out[0] = own[threadIdx.x % 5];", "beyond an array on line 2"),
        ("extern __shared__ float staged[]; staged[threadIdx.x] = 1;", "252 of dynamic shared memory"),
    ],
)
def test_a_bad_access_is_stopped_and_the_next_launch_works(body, message):
    with pytest.raises(shim.AccessError, match=message):
        run(body, shared_bytes=252)
    assert run(MIRROR).tolist() == list(range(63, -1, -1))


# At each step a block takes its neighbour's row, mirrored and plus one.
RELAY = """extern "C" __global__ void relay(float* rows, unsigned* arrivals) {
    __shared__ float block_number;
    extern __shared__ float staged[];
    if (threadIdx.x == 0) block_number = blockIdx.x;
    __syncthreads();
    for (unsigned step = 0; step < 4; step++) {
        if (threadIdx.x == 0) while (*(volatile unsigned*)arrivals < step * gridDim.x) {}
        __syncthreads(); // after waiting
        staged[threadIdx.x] = rows[(step * 3 + ((int)block_number + 1) % 3) * 64 + threadIdx.x];
        __syncthreads();
        rows[((step + 1) * 3 + blockIdx.x) * 64 + threadIdx.x] = staged[63 - threadIdx.x] + 1;
        __syncthreads(); // before arriving
        if (threadIdx.x == 0) atomicAdd(arrivals, 1);
    }
}"""


def relay(code, cooperative=True):
    rows = np.zeros((5, 3, 64), np.float32)
    rows[0] = np.arange(192).reshape(3, 64)
    arguments = rows, np.zeros(1, np.uint32)
    shim.launch(code, "relay", 3, 64, arguments, shared_bytes=256, cooperative=cooperative)
    return rows


@pytest.mark.parametrize("order", shim.ORDERS)
def test_cooperative_blocks_meet_and_keep_their_own_shared_memory(order):
    with shim.thread_order(order):
        rows = relay(RELAY)
    np.testing.assert_array_equal(rows[4], np.roll(rows[0], -4, axis=0) + 4)


@pytest.mark.parametrize(
    ("right", "wrong", "error"),
    [
        pytest.param("step * gridDim.x", "0", shim.RaceError, id="no wait"),
        pytest.param("step * gridDim.x", "step * (gridDim.x - 1)", shim.RaceError, id="one block forgotten"),
        pytest.param("__syncthreads(); // after", "//", shim.RaceError, id="only one thread waits"),
        pytest.param("__syncthreads(); // before", "//", shim.RaceError, id="arrives too early"),
        pytest.param("< step", "<= step", shim.DeadlockError, id="waits for one too many"),
        pytest.param("< step", "!= step", shim.DeadlockError, id="a fast block overtakes the count"),
    ],
)
def test_a_faulty_meeting_of_blocks_is_found(right, wrong, error):
    with pytest.raises(error):
        relay(RELAY.replace(right, wrong))


def test_blocks_of_an_ordinary_launch_cannot_wait_for_each_other():
    with pytest.raises(shim.DeadlockError, match="cooperative"):
        relay(RELAY, cooperative=False)
