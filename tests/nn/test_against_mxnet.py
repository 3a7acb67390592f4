"""Expected values and files come from `scripts/record_nn.py`."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import gluonlike as mx
from gluonlike import nd, nn
from gluonlike.formats.params import read_params
from tests.nn import portable

RECORDED = Path(__file__).parent / "recorded"
OBSERVED = json.loads((RECORDED / "observed.json").read_text())


@pytest.mark.parametrize("topic", OBSERVED["names"])
def test_names_are_mxnets(topic):
    assert portable.names(mx)[topic] == OBSERVED["names"][topic]


def test_layers_compute_what_mxnets_do():
    outputs = portable.layer_outputs(mx)
    for label, expected in OBSERVED["layers"].items():
        assert_allclose(outputs[label], expected, atol=1e-5, err_msg=label)


def test_fixed_initializers_give_mxnets_values():
    values = portable.fixed_initializers(mx)
    for label, expected in OBSERVED["initializers"].items():
        assert_allclose(values[label], expected, atol=1e-6, err_msg=label)


@pytest.mark.parametrize("file", ["attribute-paths", "short-names", "full-names", "convnet-0000"])
def test_every_key_convention_loads(file):
    net = portable.convnet(mx)
    net.load_parameters(RECORDED / f"{file}.params")
    assert_allclose(net(nd.array(portable.IMAGES)).asnumpy(), OBSERVED["convnet"], atol=1e-5)


@pytest.mark.parametrize("compiled", [True, False])
def test_mxnets_export_imports(compiled):
    net = nn.SymbolBlock.imports(RECORDED / "convnet-symbol.json", "data", RECORDED / "convnet-0000.params")
    net.hybridize(compiled)
    assert_allclose(net(nd.array(portable.IMAGES)).asnumpy(), OBSERVED["convnet"], atol=1e-5)


def test_saved_files_equal_mxnets_byte_for_byte(tmp_path):
    net = portable.convnet(mx)
    net.load_parameters(RECORDED / "attribute-paths.params")
    savers = {
        "attribute-paths": net.save_parameters,
        "short-names": net.save_params,
        "full-names": net.collect_params().save,
    }
    for file, save in savers.items():
        save(tmp_path / file)
        assert (tmp_path / file).read_bytes() == (RECORDED / f"{file}.params").read_bytes()


def test_export_has_mxnets_keys_and_node_names(tmp_path):
    net = portable.convnet(mx)
    net.load_parameters(RECORDED / "attribute-paths.params")
    net.hybridize()
    net(nd.array(portable.IMAGES))
    graph, params = net.export(tmp_path / "net")

    def node_names(file):
        return [node["name"] for node in json.loads(Path(file).read_text())["nodes"]]

    assert read_params(params).keys() == read_params(RECORDED / "convnet-0000.params").keys()
    assert node_names(graph) == node_names(RECORDED / "convnet-symbol.json")
