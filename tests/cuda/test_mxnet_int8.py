import numpy as np
import pytest

from gluonlike import cpu, nd
from tests.quantization.mxnet_graphs import TOLERANCE, TRUSTED, distance, imported, recorded


@pytest.mark.parametrize("name", TRUSTED)
def test_a_graph_quantized_for_onednn_gives_mxnets_results_on_the_gpu(gpu, name):
    net, expected = imported(name, gpu), recorded(name)
    result = net(nd.array(expected["data"], gpu))
    assert result.context == gpu
    assert "kernel int8_convolution" in net.explain()
    assert distance(result, expected["mxnet"]) < TOLERANCE


def test_a_model_that_has_run_on_the_cpu_gives_the_same_bits_when_moved_to_the_gpu(gpu):
    net, images = imported("resnet", cpu()), nd.array(recorded("resnet")["data"])
    expected = net(images).asnumpy()
    net.reset_ctx(gpu)
    np.testing.assert_array_equal(net(images.as_in_context(gpu)).asnumpy(), expected)
