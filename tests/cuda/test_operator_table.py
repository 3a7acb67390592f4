"""Every case of the operator table on a GPU, against the reference on the CPU."""

import functools

import pytest

from gluonlike import autograd, errors, nd
from gluonlike.core import context, rng
from gluonlike.core.operand import REGISTRY
from gluonlike.core.state import override
from tests.ops import harness
from tests.ops.case import evaluate
from tests.ops.cases import CASES
from tests.ops.harness import SMALL, assert_same, for_each, run_reference


def eager(case):
    return functools.partial(harness.call, case, nd)


def hybridized(case):
    block = harness.OneOperator(case)
    block.hybridize()
    return functools.partial(block, nd.zeros(1))


@pytest.fixture(params=["reference", "eager", "hybridized"])
def way(request):
    """From a case to the function that runs it."""
    with override(use_kernels=request.param != "reference"):
        yield hybridized if request.param == "hybridized" else eager


def assert_matches_cpu(case, results):
    expected = run_reference(case)
    if case.is_random and "Dropout" not in case.op:  # Samplers draw other numbers on a GPU.
        types = [[(a.shape, a.dtype) for a in each["outputs"]] for each in (results, expected)]
        assert types[0] == types[1]
    else:
        assert_same(case, results, expected)


@for_each(SMALL)
def test_matches_the_cpu(case, way, gpu):
    with gpu:
        results = harness.run(case, way(case))
    assert_matches_cpu(case, results)


@for_each([case for case in SMALL if not REGISTRY[case.op].has_dynamic_shape])
def test_never_waits_even_on_a_gpu_that_is_not_current(case, way, machine, monkeypatch):
    devices = []
    monkeypatch.setattr(nd.NDArray, "asnumpy", lambda array: devices.append(array.context))
    rng.seed(7)
    with context.gpu(1):
        evaluate(case, way(case), nd, autograd)
    assert (machine.synchronisations, machine.peer_copies) == (0, 0)
    assert set(devices) == {context.gpu(1)}


@for_each([case for case in CASES if case.error])
def test_fails_as_on_the_cpu(case, gpu):
    name, message = case.error
    with gpu, pytest.raises(getattr(errors, name)) as caught:
        harness.run(case, eager(case), differentiate=False)
    assert message in str(caught.value)
