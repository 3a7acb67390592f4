"""Every operator through a plan for a family of shapes, at sizes that the plan was not compiled for.

To try every size of every case, and list what pins sizes: `python -m tests.ops.test_sizes`.
"""

import functools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from gluonlike import nd
from gluonlike.core.operand import REGISTRY
from gluonlike.errors import MXNetError
from tests.compiler.support import families_of
from tests.ops.harness import VALID, OneOperator, assert_same, for_each, run, run_eagerly

PUBLIC = [case for case in VALID if REGISTRY[case.op].in_mxnet]
"""The others take their sizes on trust from the operators that expand to them."""


def sizes_of(case):
    return sorted({size for array in case.arrays() for size in array.shape if size > 1})


def resized(case, old, new):
    """The case with every axis of one size at another. Its values are repeated, to stay in their domain."""
    recipes = []
    for recipe, array in zip(case.inputs, case.arrays(), strict=True):
        for axis in np.flatnonzero(np.equal(array.shape, old)):
            array = array.take(np.arange(new) % old, axis)
        recipes.append(replace(recipe, draw=lambda random, array=array: array))
    return replace(case, inputs=tuple(recipes))


def check(case, size):
    """Returns the block, and how many sizes the operator took."""
    block, count = OneOperator(case), 0
    block.hybridize()
    for new in size, size + 3, size + 4, 2 * size + 15, size - 1:
        other = resized(case, size, new)
        try:
            expected = run_eagerly(other)
        except (MXNetError, IndexError):
            continue
        assert_same(case, run(other, functools.partial(block, nd.zeros(1))), expected)
        count += 1
    return block, count


@for_each([case for case in PUBLIC if not case.is_large and sizes_of(case)])
def test_other_sizes_match_eager(case):
    if check(case, case.generator("size").choice(sizes_of(case)))[1] < 2:
        pytest.skip("the operator takes no other size there")


if __name__ == "__main__":
    obstacles = Counter()
    for case in PUBLIC:
        for size in sizes_of(case):
            try:
                block, count = check(case, size)
            except Exception as error:
                print("WRONG", case.id, size, " ".join(repr(error).split())[:200], flush=True)
                continue
            if count > 2:
                pins = {family.scope.pinned_by for family in families_of(block)} or {f"no family: {case.op}"}
                obstacles.update(pins)
    print(*obstacles.most_common(), sep="\n")
