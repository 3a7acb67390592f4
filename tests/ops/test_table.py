"""Every operator against MXNet, and every way of running it against the reference."""

import json
import math
import re
from collections import Counter

import numpy as np
import pytest

from gluonlike import errors, nd, sym
from gluonlike.core import expansion
from gluonlike.core.dispatch import KERNELS, as_list
from gluonlike.core.operand import REGISTRY
from tests.ops import recording
from tests.ops.cases import CASES
from tests.ops.forcing import kernels_at_any_size, watching_references
from tests.ops.harness import (
    SMALL,
    VALID,
    assert_same,
    call,
    for_each,
    run,
    run_eagerly,
    run_hybridized,
    run_reference,
)

MXNET = recording.load_families()
BAD = [case for case in CASES if case.error]


def test_every_mxnet_operator_has_a_case():
    covered = {REGISTRY[case.op] for case in SMALL}
    assert sorted({op.name for op in REGISTRY.values() if op.in_nd and op not in covered}) == []


def test_no_two_cases_share_an_id():
    assert [id for id, count in Counter(case.id for case in CASES).items() if count > 1] == []


# MXNet lists the parameters of _arange for _linspace, and none for operators with any number of inputs.
@pytest.mark.parametrize(
    "name", [name for name, listed in MXNET["parameters"].items() if listed and name != "_linspace"]
)
def test_positional_order_is_mxnets(name):
    listed = [word for word in MXNET["parameters"][name] if word != "is_int"]  # That one serves mx.np.
    if name in ("zeros_like", "ones_like"):
        listed.append("dtype")  # MXNet takes it without listing it.
    assert [*REGISTRY[name].inputs, *REGISTRY[name].fields] == listed


@for_each(SMALL)
def test_reference_gives_the_recorded_or_stated_result(case):
    actual, expected = run_reference(case), {}
    if case.is_recorded:
        assert case.id in MXNET["results"], "Run scripts/record_mxnet.py to record this case."
        expected = dict(MXNET["results"][case.id])
    for kind, stated in case.stated.items():
        arrays = stated(*case.arrays()) if callable(stated) else stated
        expected[kind] = [
            np.asarray(array, got.dtype) for array, got in zip(arrays, actual[kind], strict=True)
        ]
    if case.is_random:
        assert [(a.shape, a.dtype) for a in actual["outputs"]] == [
            (a.shape, a.dtype) for a in expected["outputs"]
        ]
    else:
        assert_same(case, actual, expected)


@for_each(VALID)
def test_kernels_match_the_reference(case):
    with watching_references() as claimed:
        expected = run_reference(case)
    if not claimed:
        pytest.skip("no kernel claims any operator of this case")
    with kernels_at_any_size() as ran, watching_references() as passed_over:
        actual = run_eagerly(case)
    assert ran
    assert passed_over == set()
    assert_same(case, actual, expected)


@for_each([case for case in SMALL if REGISTRY[case.op].is_composite])
def test_a_replayed_expansion_gives_what_the_first_call_did(case, monkeypatch):
    monkeypatch.setattr(expansion, "REPLAYED_FROM", math.inf)
    expected = run_reference(case)
    monkeypatch.setattr(expansion, "REPLAYED_FROM", 0)
    assert_same(case, run_reference(case), expected)


def test_the_table_reaches_every_kernel_of_the_host():
    with kernels_at_any_size() as ran:
        for case in VALID:
            run_eagerly(case)
    registered = {each.name for bindings in KERNELS.values() for each in bindings if each.on != "gpu"}
    assert registered - ran == {
        "fused",
        "expand_then_filter",
        "subsample",
    }  # Only the compiler makes its operator.


@for_each(VALID)
def test_hybridized_matches_eager(case):
    assert_same(case, run_hybridized(case), run_eagerly(case))


@for_each([case for case in SMALL if REGISTRY[case.op].in_mxnet])
def test_graph_survives_json(case):
    names = [f"input{index}" for index in range(len(case.inputs))]
    text = sym.Group(as_list(call(case, sym, *map(sym.var, names)))).tojson(remove_amp_cast=False)
    assert json.loads(text)["nodes"][-1]["op"] == REGISTRY[case.op].name
    loaded = sym.load_json(text)
    assert json.loads(loaded.tojson(remove_amp_cast=False)) == json.loads(text)
    actual = run(case, lambda *inputs: loaded.eval(**dict(zip(names, inputs, strict=True))), False)
    direct = run(case, lambda *inputs: call(case, nd, *inputs), False)
    assert_same(case, actual, {"outputs": direct["outputs"]})


@pytest.mark.parametrize("way", [run_eagerly, run_hybridized])
@for_each(BAD)
def test_bad_input_is_explained(case, way):
    error, message = case.error
    with pytest.raises(getattr(errors, error), match=re.escape(message)):
        way(case)
