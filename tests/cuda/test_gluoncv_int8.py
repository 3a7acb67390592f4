"""The six int8 graphs that GluonCV ships. Only its files are used: the package is never imported."""

import json
from importlib import metadata

import pytest

from tests.downstream import int8_graphs
from tests.downstream.int8_comparison import assert_gives_mxnets_results
from tests.support import standin


@pytest.mark.parametrize("name", int8_graphs.SIDES)
def test_a_shipped_graph_gives_mxnets_results_on_the_gpu(gpu, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(standin.machine, "finds_races", False)  # That would copy all memory at every launch.
    path = metadata.distribution("gluoncv").locate_file(
        f"gluoncv/model_zoo/quantized/{name}_int8-symbol.json"
    )
    net = assert_gives_mxnets_results(path, name, gpu, small=True)
    layers = sum(node["op"] == "_sg_mkldnn_conv" for node in json.loads(path.read_text())["nodes"])
    assert net.explain().count("kernel int8_convolution") == layers
