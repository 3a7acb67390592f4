"""Symbolic sizes against Python's own numbers."""

import copy
import math
import operator
import random

import numpy as np
import pytest

from gluonlike.core.sizes import Template, least, most
from gluonlike.core.sizes.quantities import SizeScope
from gluonlike.core.sizes.templates import guard_function
from gluonlike.ops.primitives import Progression

COMPARISONS = operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne
FUNCTIONS = [
    *(operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, min, max, least, most),
    *(lambda a, b, compare=compare: a + 1 if compare(3 * a - 4, b) else b for compare in COMPARISONS),
    lambda a, b: a * b // b,
    lambda a, b: -(-a // 16),
    lambda a, b: math.floor(a / 7 + b * 0.5),
    lambda a, b: math.ceil(abs(a) ** 0.5),
    lambda a, b: a if a / 3 > b else b,
]


def compute(seed, *variables):
    draw, values = random.Random(seed), list(variables)
    for _ in range(6):
        operands = [draw.choice(values), draw.choice([*values, -3, 1, 2, 4, 6, 20])]
        values.append(draw.choice(FUNCTIONS)(*draw.sample(operands, 2)))
    return values


def test_where_the_guards_hold_the_results_are_pythons():
    served = 0
    for seed in range(600):
        scope = SizeScope()
        try:
            symbolic = compute(seed, scope.variable(9), scope.variable(14))
        except ZeroDivisionError:
            continue
        holds, template = guard_function(scope), Template(symbolic)
        assert holds(9, 14)
        for variables in (9, 14), (2, 3), (10, 14), (7, 7), (12, 20), (33, 4), (0, 5):
            try:
                expected = compute(seed, *variables)
            except ZeroDivisionError:
                continue
            if holds(*variables):
                assert template.at(*variables) == expected, seed
                served += 1
    assert served > 2000


def test_equal_sizes_are_one_object():
    scope = SizeScope()
    n, m = scope.variable(9), scope.variable(14)
    assert (n + 1) * (m + 2) is n * m + 2 * n + m + 2
    assert (4 * n + 8) // 4 is n + 2
    assert n // 8 * 8 + n % 8 is n
    assert scope.guards == {}


@pytest.mark.parametrize(
    "use",
    [range, int, float, str, math.sqrt, np.zeros, np.array, copy.copy, lambda n: [0] * n, lambda n: f"{n}"],
)
def test_whatever_takes_the_number_pins_it(use):
    scope = SizeScope()
    np.testing.assert_equal(use(scope.variable(9)), use(9))
    assert [size for size in range(20) if guard_function(scope)(size)] == [9]
    assert scope.pinned_by.endswith(("test_sizes.py", "copy.py"))


def test_progressions_are_pythons_slices():
    bounds = None, -9, -5, -1, 0, 2, 5, 9
    for key in ((start, stop, step) for start in bounds for stop in bounds for step in (None, 2, -1, -3)):
        for size in 0, 1, 5:
            start, length, step = Progression.sliced(size, *key)
            assert range(start, start + length * step, step) == range(size)[slice(*key)]
