"""Generated code on arrays of unusual sizes, values and memory."""

import dataclasses
import mmap
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gluonlike import MXNetError, autograd, init, nd, nn
from gluonlike.errors import ArgumentError
from gluonlike.kernels.cpu.llvm import cache
from tests.kernels.support import run_python
from tests.ops.harness import VALID, assert_same, for_each, run_hybridized, run_reference

# The first case of each public operator that is large enough for its kernels.
CASES = list({case.op: case for case in reversed(VALID) if case.is_large and case.inputs}.values())
CASES = [case for case in CASES if case.op != "_narrow"]  # It trusts its callers to know the sizes.


def changed(recipe, change):
    return dataclasses.replace(recipe, draw=lambda random: change(np.array(recipe.draw(random))))


@for_each(CASES)
def test_empty_and_size_1_axes_give_the_references_result_or_its_error(case):
    shape = case.arrays()[0].shape
    for old, new in (shape[0], 0), (shape[0], 1), (shape[-1], 0):

        def cut(array, old=old, new=new):
            return array[tuple(slice(new if size == old else None) for size in array.shape)]

        smaller = dataclasses.replace(case, inputs=tuple(changed(recipe, cut) for recipe in case.inputs))
        try:
            expected = run_reference(smaller)
        except MXNetError as error:
            with pytest.raises(type(error)):
                run_hybridized(smaller)
        else:
            assert_same(case, run_hybridized(smaller), expected)


@for_each([case for case in CASES if case.inputs[0].is_variable])
def test_nan_and_infinity_reach_the_same_places_as_in_the_reference(case):
    for value in np.nan, np.inf, -np.inf:

        def spoil(array, value=value):
            array = array.astype(float)
            array.flat[array.size // 3] = value
            return array

        spoiled = dataclasses.replace(case, inputs=(changed(case.inputs[0], spoil), *case.inputs[1:]))
        actual, expected = run_hybridized(spoiled), run_reference(spoiled)
        for kind, arrays in expected.items():
            for got, wanted in zip(actual[kind], arrays, strict=True):
                marked = (np.where(np.isfinite(array), 0, array) for array in (got, wanted))
                assert_array_equal(*marked, f"{value} in {kind}")


@pytest.mark.parametrize(("other", "survivors"), [(np.nan, 2), (3e9, 2), (np.inf, 2), (0.5, 1)])
def test_suppression_tells_wild_classes_apart(other, survivors):
    first = 4e9 if other > 1 else 0
    block = nn.HybridLambda(lambda F, x: F.contrib.box_nms(x, id_index=0))
    block.hybridize()
    kept = block(nd.array([[first, 0.9, 0, 0, 1, 1], [other, 0.8, 0, 0, 1, 1]]))
    assert (kept.asnumpy()[:, 1] > 0).sum() == survivors


VALUES = np.random.default_rng(0).normal(size=(37, 53)).astype("float32")


def shifted(offset):
    """The values, `offset` bytes after the start of a page."""
    array = np.ndarray(VALUES.shape, VALUES.dtype, mmap.mmap(-1, VALUES.nbytes + offset), offset)
    array[...] = VALUES
    return array


BUFFERS = {
    "off a vector's boundary": lambda: shifted(4),
    "off an element's boundary": lambda: shifted(1),
    "read-only": lambda: np.frombuffer(VALUES.tobytes(), "float32").reshape(VALUES.shape),
}
STRIDED = {
    "columns first": lambda: np.asfortranarray(VALUES),
    "backwards": lambda: VALUES[::-1].copy()[::-1],
    "with gaps": lambda: np.repeat(VALUES, 2, 1)[:, ::2],
}


def assert_computes(array):
    net = nn.HybridSequential()
    net.add(nn.Dense(19, use_bias=False), nn.HybridLambda(lambda F, x: F.tanh(x)))
    net.initialize(init.Constant(0.125))
    net.hybridize()
    array.attach_grad()
    with autograd.record():
        result = net(array)
    result.backward()
    expected = np.tanh(VALUES.sum(1, keepdims=True) / 8)
    assert_allclose(result.asnumpy(), np.tile(expected, 19), atol=1e-5)
    assert_allclose(array.grad.asnumpy(), np.tile((1 - expected**2) * 19 / 8, 53), atol=1e-4)


@pytest.mark.parametrize("bring", [nd.array, nd.from_numpy, nd.from_dlpack])
@pytest.mark.parametrize("buffer", BUFFERS)
def test_misaligned_and_read_only_memory_is_read_and_the_latter_never_written(bring, buffer):
    source = BUFFERS[buffer]()
    assert_computes(array := bring(source))
    array *= 2
    assert_array_equal(array.asnumpy(), 2 * VALUES)
    assert source.flags.writeable or np.array_equal(source, VALUES)


@pytest.mark.parametrize("buffer", STRIDED)
def test_strided_memory_is_copied_and_never_shared(buffer):
    source = STRIDED[buffer]()
    assert_computes(nd.array(source))
    assert_computes(nd.from_numpy(source, zero_copy=False))
    for share in nd.from_numpy, nd.from_dlpack:
        with pytest.raises(ArgumentError, match="contiguous"):
            share(source)


@pytest.mark.skipif(sys.platform != "linux", reason="needs untouched pages that cost no memory")
def test_kernels_address_more_than_2_to_the_31_elements():
    rows, width = 2**13 + 3, 2**18
    try:
        memory = mmap.mmap(-1, rows * width * 4, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    except OSError:
        pytest.skip("needs 8 GiB of address space, which this machine's memory cannot back")
    table = np.frombuffer(memory, "float32").reshape(rows, width)
    table[-1] = np.arange(width)

    def ends(F, table, ids):
        return F.Embedding(ids, table, input_dim=rows, output_dim=width), F.slice_axis(table, 1, 5, 6)[
            -2:
        ] * 2

    block = nn.HybridLambda(ends)
    block.hybridize()
    found, column = block(nd.from_numpy(table), nd.array([rows - 1, 2], dtype="int64"))
    assert "reference" not in block.explain()
    assert_array_equal(found.asnumpy(), [np.arange(width), np.zeros(width)])
    assert column.asnumpy().tolist() == [[0], [10]]


def test_readers_of_a_cache_entry_that_is_being_rewritten_get_it_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("GLUONLIKE_CACHE", str(tmp_path))
    versions = [bytes([number]) * (50_000 + number) for number in range(4)]

    def churn(code):
        return [cache.store("key", code) or cache.load("key") for _ in range(15)]

    with ThreadPoolExecutor(4) as pool:
        assert {code for seen in pool.map(churn, versions) for code in seen} <= set(versions)
    assert os.listdir(tmp_path / "kernels") == ["key"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_processes_fill_one_empty_cache_at_once(tmp_path):
    code = """
        from gluonlike import nd, nn
        from tests.robustness.killing import forked, was_killed
        block = nn.HybridLambda(lambda F, x: x * 3)
        block.hybridize()

        def work():
            assert block(nd.ones(99)).asnumpy().sum() == 297

        print([was_killed(pid) for pid in [forked(work) for _ in range(3)]])
        work()
    """
    assert run_python(code, GLUONLIKE_CACHE=tmp_path, OMP_NUM_THREADS=1) == "[False, False, False]"
