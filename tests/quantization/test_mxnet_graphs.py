import json
import pickle
import random

import numpy as np
import pytest

import gluonlike as gl
from gluonlike import nd, nn, sym
from gluonlike.errors import FormatError
from gluonlike.ops.quantized.imported import PrepareWeights
from tests.quantization.mxnet_graphs import FOLDER, TOLERANCE, TRUSTED, distance, files, imported, recorded

IMAGES = nd.array(recorded("resnet")["data"])


def document(name):
    return json.loads(files(name)[0].read_text())


def first(graph, operator):
    return next(node for node in graph["nodes"] if node["op"] == operator)


def evaluated(graph, name):
    net = nn.SymbolBlock(sym.load_json(json.dumps(graph)), sym.var("data"))
    net.collect_params().load(files(name)[1])
    return net(IMAGES).asnumpy()


def by_block(name):
    net = imported(name)
    return net, {key: each.data() for key, each in net.collect_params().items()}


def by_executor(name):
    symbol, arguments, states = gl.model.load_checkpoint(str(FOLDER / name), 0)
    executor = symbol.simple_bind(gl.cpu(), "null", data=IMAGES.shape)
    executor.copy_params_from(arguments, states)
    return lambda images: executor.forward(data=images)[0].copy(), executor.arg_dict | executor.aux_dict


@pytest.mark.parametrize("name", TRUSTED)
def test_the_results_are_mxnets(name):
    assert distance(imported(name)(IMAGES), recorded(name)["mxnet"]) < TOLERANCE


@pytest.mark.parametrize("name", ["resnet_cut_off", "resnet_uncalibrated_channel_wise", "unfused"])
def test_a_graph_that_mxnet_itself_runs_badly_or_crashes_on_follows_the_float_model(name):
    assert distance(imported(name)(IMAGES), recorded(name)["float"]) < 0.025


def test_values_beyond_the_calibrated_ranges_are_clipped_as_in_mxnet():
    result, expected = imported("branches")(IMAGES * 4), recorded("branches")
    assert distance(result, expected["mxnet_loud"]) < 0.02
    assert distance(result, expected["float_loud"]) > 0.1


def test_an_uncalibrated_input_in_bytes_stands_for_its_values():
    net, levels = imported("resnet_uncalibrated"), nd.round(abs(IMAGES) * 50)
    np.testing.assert_array_equal(net(levels.astype("uint8")).asnumpy(), net(levels).asnumpy())


def test_a_graph_that_is_only_fused_gives_the_float_results_even_in_training_mode():
    graph = document("branches_float")
    next(node for node in graph["nodes"] if node["op"] == "BatchNorm")["attrs"]["use_global_stats"] = "True"
    with gl.autograd.train_mode():
        result = evaluated(graph, "branches_float")
    np.testing.assert_allclose(result, recorded("branches_float")["mxnet"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", [*TRUSTED, "unfused", "branches_float"])
def test_the_arguments_states_and_outputs_keep_their_names(name):
    symbol, expected = sym.load(files(name)[0]), recorded(name)
    assert symbol.list_arguments() == list(expected["arguments"])
    assert symbol.list_auxiliary_states() == list(expected["states"])
    assert symbol.list_outputs() == list(expected["outputs"])


@pytest.mark.parametrize("name", ["resnet", "branches"])
def test_each_layer_is_one_kernel_with_its_epilogue(name):
    net = imported(name)
    net(IMAGES)
    layers = sum(node["op"].startswith("_sg_") for node in document(name)["nodes"])
    assert net.explain().count("fused[convolve_codes") == layers
    assert "# reference" not in net.explain()


@pytest.mark.parametrize("name", ["resnet", "lookup"])
def test_a_module_and_an_executor_run_a_checkpoint(name):
    module = gl.mod.Module.load(str(FOLDER / name), 0, label_names=None)
    module.bind([("data", IMAGES.shape)], for_training=False)
    for result in module.predict(gl.io.NDArrayIter(IMAGES, batch_size=4)), by_executor(name)[0](IMAGES):
        assert distance(result, recorded(name)["mxnet"]) < TOLERANCE


@pytest.mark.parametrize("load", [by_block, by_executor])
def test_weights_are_quantized_once_for_each_change_of_the_parameters(load, monkeypatch):
    calls, forward = [], PrepareWeights.forward
    monkeypatch.setattr(PrepareWeights, "forward", lambda *given: calls.append(1) or forward(*given))
    predict, arrays = load("resnet")
    before = predict(IMAGES).asnumpy()
    count = len(calls)
    predict(IMAGES * 2)
    assert len(calls) == count == 7

    for key in "net_conv0_weight", "net_stage2_batchnorm1_running_mean":
        saved = arrays[key].copy()
        arrays[key][:] = 1 - saved
        assert distance(predict(IMAGES), before) > 0.1
        arrays[key][:] = saved
        np.testing.assert_array_equal(predict(IMAGES).asnumpy(), before)


def test_other_batch_sizes_and_eager_calls_give_the_same_results():
    net, expected = imported("resnet"), recorded("resnet")["mxnet"]
    whole = net(IMAGES).asnumpy()
    for size in 3, 2:
        np.testing.assert_allclose(net(IMAGES[:size]).asnumpy(), whole[:size], atol=1e-6)
    net.hybridize(False)
    assert distance(net(IMAGES), expected) < TOLERANCE


@pytest.mark.parametrize("name", ["branches", "lookup"])
def test_a_translated_model_survives_export_and_pickling(name, tmp_path):
    net = imported(name)
    expected = net(IMAGES).asnumpy()
    symbol, parameters = net.export(tmp_path / "again")
    for copy in nn.SymbolBlock.imports(symbol, "data", parameters), pickle.loads(pickle.dumps(net)):
        np.testing.assert_array_equal(copy(IMAGES).asnumpy(), expected)


@pytest.mark.parametrize(
    "spellings",
    [
        {"_sg_mkldnn_": "_sg_onednn_", '"enable_float_output":"True"': '"enabled_float_output":"float32"'},
        {"with_act": "with_relu", "with_postsum_act": "with_postsum_relu"},
    ],
)
def test_other_versions_spellings_are_read(spellings):
    text = files("resnet")[0].read_text()
    for old, new in spellings.items():
        assert old in text
        text = text.replace(old, new)
    assert distance(nd.array(evaluated(json.loads(text), "resnet")), recorded("resnet")["mxnet"]) < TOLERANCE


def test_an_addend_that_is_also_the_data_may_be_passed_once():
    graph = document("branches")
    node = next(node for node in graph["nodes"] if "with_sum" in node.get("attrs", {}))
    node["attrs"]["dedup_sum"] = "true"
    node["inputs"] = node["inputs"][:3] + node["inputs"][4:6]
    assert distance(nd.array(evaluated(graph, "branches")), recorded("branches")["mxnet"]) < TOLERANCE


@pytest.mark.parametrize(
    ("operator", "change", "message"),
    [
        ("_contrib_quantized_act", {"op": "_contrib_quantized_rnn"}, "does not have: _contrib_quantized_rnn"),
        ("_contrib_quantized_act", {"attrs": {"act_type": "tanh"}}, "must be 'relu', but this one is 'tanh'"),
        ("_contrib_quantized_act", {"op": "add_n", "attrs": {}}, "raw codes .* Put a dequantize after"),
        ("_contrib_quantized_act", {"inputs": [[0, 0]]}, "needs 3 inputs, but has 1"),
        ("_sg_mkldnn_conv", {"subgraphs": []}, "conv_bn_act_0', it needs one subgraph"),
        ("_sg_mkldnn_conv", {"attrs": {"shifted_output": "True"}}, "no option 'shifted_output'"),
        ("_sg_mkldnn_conv", {"attrs": {"quantized": "true", "max_calib_range": "1"}}, "two finite ends"),
    ],
)
def test_what_cannot_be_translated_is_named(operator, change, message):
    graph = document("branches")
    first(graph, operator).update(change)
    with pytest.raises(FormatError, match=message):
        sym.load_json(json.dumps(graph))


def test_a_normalization_that_cannot_be_folded_is_named():
    graph = document("branches")
    first(first(graph, "_sg_mkldnn_conv")["subgraphs"][0], "BatchNorm")["attrs"]["axis"] = "2"
    with pytest.raises(FormatError, match="BatchNorm does not follow a convolution along the axis"):
        sym.load_json(json.dumps(graph))


def test_a_damaged_graph_loads_or_gives_a_format_error():
    generator, outcomes = random.Random(0), set()
    for _ in range(100):
        graph = document(generator.choice(["branches", "unfused", "lookup"]))
        node = generator.choice([node for node in graph["nodes"] if node["inputs"]])
        inner = [each for body in node.get("subgraphs", []) for each in body["nodes"] if each["inputs"]]
        inputs = generator.choice([node, node, *inner])["inputs"]
        at = generator.randrange(len(inputs))
        inputs[at : generator.choice([at, at + 1, None])] = generator.choice([[], [inputs[0]], [[0, 0, 0]]])
        try:
            outcomes.add(bool(sym.load_json(json.dumps(graph)).list_outputs()))
        except FormatError:
            outcomes.add(False)
    assert outcomes == {True, False}
