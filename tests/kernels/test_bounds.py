"""Generated code checks no bounds, so these tests do."""

import sys

import numpy as np
import pytest
from gluonlike.gluon.loss import SoftmaxCrossEntropyLoss

from gluonlike import autograd, nd, nn
from tests.kernels.support import run_python

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")


@posix_only
def test_no_kernel_reaches_beyond_its_arrays():
    assert run_python("from tests.kernels.guarded import main; main()").endswith("done")


@posix_only
@pytest.mark.parametrize(("at_end", "offset"), [(True, 20), (False, -1)])
def test_the_guard_stops_an_access_one_byte_too_far(at_end, offset):
    code = f"""
        import ctypes, resource, numpy as np
        from tests.kernels.guarded import guarded
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        array = guarded(np.ones(5, np.float32), {at_end})
        print("reading", flush=True)
        ctypes.c_char.from_address(array.ctypes.data + {offset}).value
    """
    with pytest.raises(AssertionError, match="reading"):
        run_python(code)


WILD = {
    "float32": [(np.nan, 0), (np.inf, 4), (-np.inf, 0), (3e38, 4), (-3e38, 0), (5, 4), (-1, 0), (2.9, 2)],
    "float64": [(np.nan, 0), (1e300, 4), (-1e300, 0), (2.0**63, 4), (3.5, 3)],
    "int32": [(2**31 - 1, 4), (-(2**31), 0), (5, 4), (1, 1)],
    "int64": [(2**63 - 1, 4), (-(2**63), 0), (2**32 + 1, 4), (1, 1)],
}


def wild_indices(dtype):
    given, clipped = zip(*WILD[dtype], strict=True)
    return nd.array(np.array(given, dtype), dtype=dtype), list(clipped)


@pytest.mark.parametrize("dtype", WILD)
def test_wild_embedding_ids_are_clipped_with_a_warning(dtype):
    ids, rows = wild_indices(dtype)
    layer = nn.Embedding(5, 19)
    layer.initialize()
    layer.hybridize()
    with pytest.warns(RuntimeWarning, match="Embedding id"), autograd.record():
        output = layer(ids)
    output.backward()
    assert "kernel take_rows" in layer.explain()
    np.testing.assert_array_equal(output.asnumpy(), layer.weight.data().asnumpy()[rows])
    np.testing.assert_array_equal(layer.weight.grad().asnumpy(), np.outer(np.bincount(rows), np.ones(19)))


@pytest.mark.parametrize("dtype", WILD)
def test_wild_labels_are_clipped_with_a_warning(dtype):
    labels, classes = wild_indices(dtype)
    probabilities = np.array([0.05, 0.1, 0.15, 0.3, 0.4])
    loss = SoftmaxCrossEntropyLoss()
    loss.hybridize()
    with pytest.warns(RuntimeWarning, match="Class label"):
        losses = loss(nd.array([np.log(probabilities)] * len(classes)), labels)
    assert "kernel labels" in loss.explain()
    np.testing.assert_allclose(losses.asnumpy(), -np.log(probabilities[classes]), rtol=1e-5)
