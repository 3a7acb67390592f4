"""One network of each family of the model zoo, with random weights, in ONNX Runtime."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest

from benchmarks.architectures import CLASSIFIERS
from benchmarks.frameworks.onnx_layers import Graph
from gluonlike import autograd, init, model_zoo, nd, random
from gluonlike.quantization import quantize_net
from tests.formats.onnx.support import exported, normal


def network(name, images):
    """Its running statistics are those of `images`, so that values neither vanish nor explode."""
    random.seed(0)
    net = model_zoo.get_model(name)
    net.initialize(init.MSRAPrelu("in", 0))
    with autograd.record():
        net(images)
    for name, parameter in net.collect_params(".*running_").items():  # They have gone a tenth of the way.
        parameter.set_data(10 * parameter.data() - 8.9 * name.endswith("var"))
    net.hybridize()
    return net


@pytest.mark.parametrize(
    ("name", "side", "other"),
    [
        ("alexnet", 64, None),
        ("densenet121", 224, None),
        ("inceptionv3", 299, None),
        ("mobilenet0.25", 64, (50, 90)),
        ("mobilenetv2_0.25", 64, (50, 90)),
        ("resnet18_v1", 64, (50, 90)),
        ("resnet50_v1", 64, (50, 90)),
        ("resnet18_v2", 64, (50, 90)),
        ("resnet18_v1b", 64, (50, 90)),
        ("squeezenet1.1", 224, (215, 240)),
        ("vgg11", 32, None),
        ("vgg11_bn", 32, None),
    ],
)
def test_a_classifier_matches_at_two_sizes(tmp_path, name, side, other):
    net = network(name, images := normal(2, 3, side, side))
    model = exported(tmp_path, net, images[:1])
    assert model.shapes == [(None, 3, None, None) if other else (None, 3, side, side)]
    for batch in images[:1], normal(2, 3, *other) if other else images:
        model.assert_matches(net, batch, tolerance=1e-3)


def test_the_voc_detector_matches_at_two_sizes(tmp_path):
    net = network("ssd_512_resnet50_v1_voc", images := normal(2, 3, 96, 96))
    for parameter in net.collect_params(".*head.*weight").values():  # Scores below 1, and boxes in the image.
        parameter.set_data(parameter.data() / 10)
    net.set_nms(post_nms=10)
    model = exported(tmp_path, net, images[:1])
    assert model.shapes == [(None, 3, None, None)]
    for batch in images[:1], normal(2, 3, 80, 130):
        assert (net(batch)[0] >= 0).asnumpy().all()
        model.assert_matches(net, batch, tolerance=1e-3)


def optimized(model, folder):
    """The operators that ONNX Runtime really runs."""
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(folder / "optimized.onnx"), 3
    onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return onnx.load(options.optimized_model_filepath).graph.node


def test_resnet_50_comes_out_as_the_graph_that_the_benchmark_writes_by_hand(tmp_path):
    def outline(nodes):
        def settings(node):
            wanted = {"activation", "kernel_shape", "strides", "pads"}
            return frozenset(str(each) for each in node.attribute if each.name in wanted)

        return Counter((node.domain, node.op_type, len(node.input), settings(node)) for node in nodes)

    (net := model_zoo.get_model("resnet50_v1")).initialize()
    ours = exported(tmp_path, net, nd.zeros((1, 3, 224, 224))).model
    written, helper = Graph(CLASSIFIERS["resnet50_v1"]()), onnx.helper
    graph = helper.make_graph(
        written.nodes,
        "by hand",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, (1, 3, 224, 224))],
        [helper.make_tensor_value_info(written.nodes[-1].output[0], onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(array, name) for name, array in written.constants.items()],
    )
    by_hand = helper.make_model_gen_version(graph, opset_imports=ours.opset_import)
    assert outline(optimized(ours, tmp_path)) == outline(optimized(by_hand, tmp_path))


def test_an_int8_resnet_is_as_close_to_the_float_one_there_as_here(tmp_path):
    """One value that rounds the other way sets off more, so two int8 runs differ by nearly their error."""
    net = network("resnet18_v1", images := normal(8, 3, 64, 64))
    quantized = quantize_net(net, calib_data=[images], calib_mode="naive")
    model = exported(tmp_path, quantized)
    assert model.operators.count("QuantizeLinear") > 15
    assert "QLinearConv" in [node.op_type for node in optimized(model.model, tmp_path)]
    for batch in images[:1], normal(2, 3, 50, 90):
        theirs, ours, original = model.run(batch)[0], quantized(batch).asnumpy(), net(batch).asnumpy()
        error = np.linalg.norm(ours - original)
        assert np.linalg.norm(theirs - ours) < error < 0.1 * np.linalg.norm(original)
        assert np.linalg.norm(theirs - original) < 1.15 * error
