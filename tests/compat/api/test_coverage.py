import functools
import json

import pytest

import gluonlike
from scripts import write_coverage
from tests.compat.api.comparison import compare, differences, mismatches
from tests.compat.api.signatures import RECORDING, parameters_of

compared = functools.cache(lambda: compare(gluonlike))


@pytest.mark.parametrize(
    ("namespace", "count", "share"),
    [
        ("gluon.nn", 39, 1),
        ("gluon.rnn", 15, 1),
        ("gluon.loss", 17, 1),
        ("gluon.data", 10, 1),
        ("gluon.data.vision", 6, 1),
        ("gluon.data.vision.transforms", 19, 1),
        ("optimizer", 24, 1),
        ("initializer", 16, 1),
        ("metric", 21, 1),
        ("ndarray", 314, 0.95),
        ("numpy", 178, 0.85),
        ("numpy.random", 20, 1),
        ("numpy_extension", 41, 0.97),
    ],
)
def test_mxnets_names_are_there_with_their_parameters_and_defaults(namespace, count, share):
    names = compared()[namespace]
    short = {name: found for name, found in names.items() if found is None or found.parameters}
    assert len(names) == count
    assert len(short) <= count * (1 - share), short


def test_the_page_is_up_to_date():
    assert write_coverage.PAGE.read_text() == write_coverage.page(compared()), (
        "Run scripts/write_coverage.py."
    )


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda a, b=1, more=None: 0, []),
        (lambda a: 0, ["no `b`"]),
        (lambda a, **options: 0, ["some parameters are only among `**kwargs`"]),
        (lambda a, b=2: 0, ["`b` defaults to `2`, not `1`"]),
        (lambda a, b: 0, ["`b` defaults to nothing, not `1`"]),
        (lambda a, *, b=1: 0, ["the order differs from `b` on"]),
        (lambda b=1, a=None: 0, ["the order differs from `a` on"]),
        (lambda a, b=1, *, c: 0, ["needs `c`"]),
    ],
)
def test_each_kind_of_mismatch_is_noticed(function, expected):
    assert mismatches([["a"], ["b", 1]], parameters_of(function)) == expected


def test_inherited_options_and_members_are_compared():
    class Flatten:
        def __init__(self, prefix=None): ...
        def cast(self, to): ...

    recording = json.loads(RECORDING.read_text())
    found = differences(Flatten, recording["names"]["gluon.nn.Flatten"], recording["classes"])
    assert (found.parameters, found.differing_methods) == (["no `params`"], ["cast"])
    assert {"hybridize", "collect_params", "prefix"} <= set(found.missing_members)
