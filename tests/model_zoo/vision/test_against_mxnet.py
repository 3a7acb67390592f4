import gc
import importlib
import json
import os

import pytest

import gluonlike as mx
from gluonlike.model_zoo import vision
from tests.model_zoo.vision import portable

RECORDED = json.loads(portable.RECORDING.read_text())

SMALL_CASES = [
    "alexnet",
    "densenet121",
    "inceptionv3",
    "mobilenet0.25",
    "mobilenetv2_0.25",
    "resnet18_v1",
    "resnet18_v2",
    "resnet18_v1b",
    "squeezenet1.1",
    "vgg11",
    "resnet v1, thumbnail",
    "resnet v2, thumbnail",
    "resnet v1b, dilated",
    "resnet v1b, deep stem",
    "vgg, small",
]


def test_the_recording_covers_every_model():
    assert sorted(vision.get_model_list()) == sorted(portable.NAMES)
    assert list(RECORDED["models"]) == portable.CASES


@pytest.mark.parametrize("case", portable.CASES)
def test_keys_shapes_and_node_names_are_mxnets(case):
    digests = portable.digests(mx, portable.build(mx, vision, case), portable.usual_size(case))
    assert digests == RECORDED["models"][case]["digests"]


@pytest.mark.parametrize("case", portable.CASES if os.environ.get("GLUONLIKE_ALL_MODELS") else SMALL_CASES)
def test_hybridized_outputs_are_mxnets(case):
    gc.collect()  # Frees the previous model's weights.
    outputs = portable.sampled_outputs(mx, portable.build(mx, vision, case), portable.small_size(case))
    assert portable.relative_error(outputs, RECORDED["models"][case]["outputs"]) < 1e-4


def test_constructors_have_mxnets_signatures():
    expected = {name: member["signature"] for name, member in RECORDED["members"].items()}
    actual = {name: portable.signature(getattr(vision, name)) for name in expected}
    actual["BasicBlockV1b"].remove("last_gamma=False")  # GluonCV takes it in `kwargs`, and drops it.
    assert actual == expected


def test_constructors_are_in_mxnets_submodules():
    for name, member in RECORDED["members"].items():
        path = f"gluonlike.gluon.model_zoo.vision.{member['module']}".removesuffix(".vision")
        assert getattr(importlib.import_module(path), name) is getattr(vision, name)
