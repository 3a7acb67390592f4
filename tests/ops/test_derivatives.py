"""First and second derivatives of every operator against finite differences, in float64."""

import numpy as np
import pytest

from gluonlike import autograd, nd
from gluonlike.core import rng
from gluonlike.core.dispatch import as_list
from tests.ops.harness import SMALL, call, for_each

STEP = 1e-6


def wide(array):
    dtype = np.float64 if array.dtype.kind == "f" else array.dtype
    return nd.array(array, dtype=dtype)


def derivatives(case, arrays, order):
    """A scalar of the inputs, and its gradient by variable.

    At order 1 it is a loss, which is curved so that second derivatives pass through every gradient
    rule. At order 2 it is a fixed mixture of that loss's gradient.
    """
    rng.seed(7)
    random = case.generator("weights")
    inputs = [wide(array) for array in arrays]
    variables = [array for recipe, array in zip(case.inputs, inputs, strict=True) if recipe.is_variable]
    for variable in variables:
        variable.attach_grad()

    def mixture(terms):
        return sum((term * wide(random.standard_normal(term.shape))).sum() for term in terms)

    with autograd.record(train_mode=case.training):
        outputs = [output for output in as_list(call(case, nd, *inputs)) if output.dtype == np.float64]
        scalar = mixture([term * (term + 1) for term in (*outputs, *variables)])
        if order == 2:
            scalar = mixture(autograd.grad(scalar, variables, create_graph=True))
    scalar.backward()
    return scalar.asscalar(), [variable.grad.asnumpy() for variable in variables]


@pytest.mark.parametrize("order", [1, 2])
@for_each([case for case in SMALL if case.is_smooth and any(recipe.is_variable for recipe in case.inputs)])
def test_gradient_matches_finite_differences(case, order):
    arrays = [wide(array).asnumpy() for array in case.arrays()]
    places = [place for place, recipe in enumerate(case.inputs) if recipe.is_variable]
    value, gradients = derivatives(case, arrays, order)
    for place, gradient in zip(places, gradients, strict=True):
        direction = case.generator("direction").standard_normal(gradient.shape)
        ahead, behind = (
            derivatives(
                case, [*arrays[:place], arrays[place] + step * direction, *arrays[place + 1 :]], order
            )[0]
            for step in (STEP, -STEP)
        )
        slope = (ahead - behind) / (2 * STEP)
        assert (gradient * direction).sum() == pytest.approx(slope, rel=1e-6, abs=1e-7 * (1 + abs(value)))
