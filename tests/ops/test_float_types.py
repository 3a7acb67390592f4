"""The operators on images give in float16 and float64 what they give in float32, to the type's precision."""

from dataclasses import replace

import numpy as np
import pytest

from tests.ops.cases import convolution, instance_normalization, pooling, resizing
from tests.ops.harness import assert_close, for_each, run_hybridized, run_reference

CASES = [
    case
    for family in (convolution, instance_normalization, pooling, resizing)
    for case in family.CASES
    if case.is_recorded and all(recipe.dtype == "float32" for recipe in case.inputs)
]


def retyped(case, dtype):
    """With inputs that every type holds exactly. The id stays, and with it the random draws."""

    def retype(recipe):
        return replace(recipe, dtype=dtype, draw=lambda random: recipe.draw(random).astype("float16"))

    return replace(case, inputs=tuple(map(retype, case.inputs)))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 1e-2), ("float64", 2e-5)])
@for_each(CASES)
def test_results_and_gradients_keep_the_type(case, dtype, tolerance):
    actual, expected = run_hybridized(retyped(case, dtype)), run_reference(retyped(case, "float32"))
    for kind in "outputs", "gradients":
        for got, wanted in zip(actual[kind], expected[kind], strict=True):
            # A window wholly in padding holds the lowest float of the type at hand.
            wanted = np.where(
                wanted == np.finfo("float32").min, np.finfo(dtype).min, wanted.astype("float64")
            )
            assert_close(got, wanted.astype(dtype), tolerance, kind)
