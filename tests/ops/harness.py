"""Running a case in each of the ways that gluonlike offers, and comparing the results.

To run the table under a fixture of your own:

    @for_each(VALID)
    def test_with_other_kernels(case, other_kernels):
        assert_same(case, run_eagerly(case), run_reference(case))
"""

import functools

import numpy as np
import pytest

import gluonlike
from gluonlike import autograd, nd, sym
from gluonlike.core import dispatch, rng
from gluonlike.core.operand import REGISTRY
from gluonlike.core.state import override
from gluonlike.core.types import float_limits, is_half, kind_of
from gluonlike.nn import HybridBlock
from tests.ops.case import evaluate
from tests.ops.cases import CASES
from tests.ops.custom_operator import register_softplus

register_softplus(gluonlike)

VALID = [case for case in CASES if not case.error]
SMALL = [case for case in VALID if not case.is_large]


def for_each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.id)


def call(case, F, *inputs):
    """The case's operator, through the function that users have if there is one."""
    op_class = REGISTRY[case.op]
    if op_class.in_mxnet:
        return getattr(F._internal if case.op.startswith("_") else F, case.op)(*inputs, **case.attributes)
    op = op_class.from_attributes(case.attributes)
    return op(*inputs) if inputs else dispatch.create(op, nd.NDArray if F is nd else sym.Symbol)


class OneOperator(HybridBlock):
    def __init__(self, case):
        super().__init__()
        self.case = case

    def hybrid_forward(self, F, unused, *inputs):
        return call(self.case, F, *inputs)


def run(case, function, differentiate=True):
    rng.seed(7)
    return evaluate(case, function, nd, autograd, differentiate)


def run_eagerly(case):
    return run(case, functools.partial(call, case, nd))


def run_reference(case):
    with override(use_kernels=False):
        return run_eagerly(case)


def run_hybridized(case):
    block = OneOperator(case)
    block.hybridize()
    return run(case, functools.partial(block, nd.zeros(1)))


def assert_same(case, actual, expected):
    for kind, arrays in expected.items():
        assert len(actual[kind]) == len(arrays), f"number of {kind}"
        for index, (got, wanted) in enumerate(zip(actual[kind], arrays, strict=True)):
            assert_close(got, wanted, case.tolerance, f"{kind}[{index}]")


def assert_close(got, wanted, tolerance, label):
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), label
    if kind_of(wanted.dtype) != "f":
        np.testing.assert_array_equal(got, wanted, label)
        return
    tolerance = max(tolerance, 4 * float(float_limits(wanted.dtype).eps))
    if is_half(wanted.dtype):  # NumPy would compare in 16 bits, or not at all.
        got, wanted = got.astype(np.float32), wanted.astype(np.float32)
    # Sums cancel, so small elements carry the rounding error of typical ones.
    magnitudes = np.abs(wanted[np.isfinite(wanted)].astype(np.float64))
    typical = max(1, np.median(magnitudes)) if magnitudes.size else 1
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * typical, err_msg=label)
