"""GluonCV's int8 graphs, against what `scripts/record_gluoncv_int8.py` recorded of MXNet."""

import json
import re
from pathlib import Path

import gluoncv
import numpy as np
import pytest
from gluoncv.model_zoo import model_store
from gluoncv.model_zoo.quantized import quantized

from gluonlike import cpu, init, nd, sym
from tests.downstream import int8_graphs
from tests.downstream.int8_comparison import assert_gives_mxnets_results

FOLDER = Path(quantized.__file__).parent


def convolutions_in(path):
    return sum(node["op"] == "_sg_mkldnn_conv" for node in json.loads(path.read_text())["nodes"])


@pytest.mark.parametrize("name", int8_graphs.SIDES)
def test_a_shipped_graph_gives_mxnets_results_from_fused_int8_kernels(name):
    path = FOLDER / f"{name}_int8-symbol.json"
    net = assert_gives_mxnets_results(path, name, cpu(), small=False)
    plan = net.explain()
    assert len(re.findall(r"fused\[convolve_codes [^]]*int8_encode", plan)) == convolutions_in(path)
    assert "# reference" not in plan
    assert plan.count("= _permute") == 1


@pytest.mark.parametrize("name", ["mobilenet1.0", "ssd_512_mobilenet1.0_voc"])
def test_gluoncv_fills_a_graph_from_the_float_checkpoint(name, monkeypatch):
    for each in dict.fromkeys(["mobilenet1.0", name]):
        original = gluoncv.model_zoo.get_model(each, **({"pretrained_base": False} if "ssd" in each else {}))
        original.initialize(init.Xavier(magnitude=6))
        original.hybridize()
        original(nd.array(int8_graphs.image(each)))
        original.save_parameters(f"{each}.params")
    monkeypatch.setattr(model_store, "get_model_file", lambda model, **_: f"{model}.params")

    net = gluoncv.model_zoo.get_model(f"{name}_int8", pretrained=True)
    net.hybridize(static_alloc=True, static_shape=True)
    result = net(nd.array(int8_graphs.image(name)))
    assert np.isfinite((result[-1] if "ssd" in name else result).asnumpy()).all()
    found = {key.split("_", 1)[1]: parameter for key, parameter in net.collect_params().items()}
    expected = {key.split("_", 1)[1]: parameter for key, parameter in original.collect_params().items()}
    assert found.keys() == expected.keys()
    for key, parameter in found.items():
        np.testing.assert_array_equal(parameter.data().asnumpy(), expected[key].data().asnumpy())


@pytest.mark.parametrize("name", quantized._compressed_int8_json)
def test_the_graphs_that_gluoncv_keeps_in_its_source_load(name):
    text = quantized.get_compressed_model(name, quantized._compressed_int8_json)
    variables = {node["name"] for node in json.loads(text)["nodes"] if node["op"] == "null"}
    assert set(sym.load_json(text).list_inputs()) == variables
