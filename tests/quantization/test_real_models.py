import pytest

from gluonlike import image
from gluonlike.quantization import quantize_net
from tests.model_zoo.detection.coco import coco_map, coco_model
from tests.quantization.mobileface import mobileface_error


def test_the_coco_model_keeps_its_map(real_data):
    net, paths = coco_model(real_data), sorted((real_data / "imagenet-500").glob("*.jpg"))[::50]
    samples = [net.preprocess(image.imread(path)).expand_dims(0) for path in paths]
    quantized = quantize_net(net, calib_data=samples, calib_mode="entropy")
    assert coco_map(real_data, quantized, net.preprocess) > coco_map(real_data, net, net.preprocess) - 0.015


@pytest.mark.parametrize("mode", ["none", "naive", "percentile", "entropy"])
def test_mobileface_is_within_a_tenth(real_data, mode):
    assert mobileface_error(real_data, mode) < 0.1
