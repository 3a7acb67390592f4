"""Generated code checks no bounds, so these tests do."""

import sys

import numpy as np
import pytest
from gluonlike.gluon.loss import SoftmaxCrossEntropyLoss

from gluonlike import autograd, nd, nn
from gluonlike.errors import ArgumentError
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
    "float32": [np.nan, np.inf, 3e38, 5],
    "float64": [np.nan, 1e300, 2.0**63],
    "int32": [2**31 - 1, 5],
    "int64": [2**63 - 1, 2**32 + 1],
}
LOWEST = {"float32": -np.inf, "float64": -1e300, "int32": -(2**31), "int64": -(2**63)}


def indices(dtype, *given):
    return nd.array(np.array(given, dtype), dtype=dtype)


@pytest.mark.parametrize("dtype", WILD)
def test_the_kernel_refuses_wild_embedding_ids_and_runs_again_afterwards(dtype):
    layer = nn.Embedding(5, 19)
    layer.initialize()
    layer.hybridize()
    for id in *WILD[dtype], LOWEST[dtype], -2:
        with pytest.raises(ArgumentError, match="Embedding id"), autograd.record():
            layer(indices(dtype, 0, 1, id))
    with autograd.record():
        output = layer(indices(dtype, 4, -1, 2.9))
    output.backward()
    assert "kernel take_rows" in layer.explain()
    np.testing.assert_array_equal(output.asnumpy(), layer.weight.data().asnumpy()[[4, 0, 2]])
    np.testing.assert_array_equal(layer.weight.grad().asnumpy(), np.outer([1, 0, 1, 0, 1], np.ones(19)))


@pytest.mark.parametrize("dtype", WILD)
def test_the_kernel_refuses_wild_labels_unless_they_are_negative(dtype):
    scores = nd.array([np.log([0.05, 0.1, 0.15, 0.3, 0.4])] * 2)
    loss = SoftmaxCrossEntropyLoss()
    loss.hybridize()
    for label in WILD[dtype]:
        with pytest.raises(ArgumentError, match="Class label"):
            loss(scores, indices(dtype, 0, label))
    losses = loss(scores, indices(dtype, LOWEST[dtype], 4))
    assert "kernel labels" in loss.explain()
    np.testing.assert_allclose(losses.asnumpy(), [0, -np.log(0.4)], rtol=1e-5)
