"""`mx.image` and the transforms against what `scripts/record_images.py` recorded from MXNet."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gluonlike as mx
from gluonlike.core import rng
from tests.image import portable

HERE = Path(__file__).parent
DESCRIBED = json.loads((HERE / "mxnet.json").read_text())


def assert_recorded(results):
    with np.load(HERE / "mxnet.npz") as recorded:
        for name, result in results:
            expected = recorded[name]
            tolerance = 0 if expected.dtype.kind != "f" else 4e-6 * np.abs(expected).max()
            np.testing.assert_allclose(result.asnumpy(), expected, 0, tolerance, err_msg=name, strict=True)


@pytest.mark.parametrize("calls", [portable.resizes, portable.functions, portable.transforms])
def test_results_are_mxnets(calls):
    assert_recorded(calls(mx))


def test_jitters_are_mxnets_for_the_same_draws(monkeypatch):
    draws = SimpleNamespace(
        uniform=lambda low, high: high, normal=lambda mean, sigma, size: sigma * np.arange(1, 4)
    )
    monkeypatch.setattr(rng, "numpy_generator", lambda: draws)
    assert_recorded(portable.jitters(mx))


def test_augmenters_and_random_transforms_describe_themselves_as_in_mxnet():
    assert portable.descriptions(mx) == {kind: DESCRIBED[kind] for kind in ("dumps", "nodes")}


@pytest.mark.parametrize("name", ["image", "datasets", "transforms"])
def test_every_name_has_mxnets_parameters_and_defaults(name):
    module = mx.image if name == "image" else getattr(mx.gluon.data.vision, name)
    expected = DESCRIBED["signatures"][name]
    actual = portable.signatures(module, expected)
    for member in {"copyMakeBorder", "imdecode", "imread", "imresize"} & set(expected):
        # MXNet lists only what they need, and takes the rest as *args.
        actual[member] = [word.partition("=")[0] for word in actual[member][: len(expected[member])]]
    assert actual == expected
