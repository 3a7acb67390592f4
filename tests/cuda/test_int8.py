import numpy as np
import pytest

from gluonlike import nn
from gluonlike.contrib.quantization import quantize_net
from tests.quantization.networks import images, mixed


@pytest.mark.parametrize(("mode", "dtype"), [("naive", "int8"), ("naive", "uint8"), ("none", "auto")])
def test_a_model_quantized_on_the_cpu_gives_the_same_bits_on_the_gpu(gpu, mode, dtype, tmp_path):
    quantized = quantize_net(mixed(), dtype, calib_data=images(8), calib_mode=mode)
    symbol, weights = quantized.export(tmp_path / "small")
    imported, batch = nn.SymbolBlock.imports(symbol, "data", weights, gpu), images(2, seed=1)
    result = imported(batch.as_in_context(gpu))
    assert "kernel int8_convolution" in imported.explain()
    np.testing.assert_array_equal(result.asnumpy(), quantized(batch).asnumpy())


def test_calibrating_on_the_gpu_gives_a_model_there(gpu):
    net, batch = mixed(), images(2).as_in_context(gpu)
    expected = net(images(2)).asnumpy()
    result = quantize_net(net, calib_data=batch, calib_mode="naive", ctx=gpu)(batch)
    assert result.context == gpu
    assert np.linalg.norm(result.asnumpy() - expected) < 0.05 * np.linalg.norm(expected)
