import numpy as np
import pytest

from benchmarks.architectures import CLASSIFIERS
from benchmarks.frameworks.arrays import layer_parameters
from benchmarks.image_models import Classifier, Generator, NewSizes
from benchmarks.workloads import WORKLOADS


@pytest.mark.parametrize(
    ("name", "milliseconds_at_400_gflops"),
    [("resnet50-infer", 19), ("mobilenet-infer", 1.6), ("resnet18-train", 425), ("deconv-train", 100)],
)
def test_arithmetic_matches_the_limits_that_the_targets_were_set_from(name, milliseconds_at_400_gflops):
    assert WORKLOADS[name].model.flops() / 400e6 == pytest.approx(milliseconds_at_400_gflops, rel=0.025)


@pytest.mark.parametrize(
    ("name", "arrays", "values"),
    [("resnet18_v1", 102, 11_699_112), ("resnet50_v1", 299, 25_629_032), ("mobilenetv2_1.0", 266, 3_539_136)],
)
def test_classifiers_have_the_parameters_that_mxnet_counts(name, arrays, values):
    sizes = [array.size for array in layer_parameters(CLASSIFIERS[name]())]
    assert (len(sizes), sum(sizes)) == (arrays, values)


def test_a_generator_doubles_the_side_and_needs_no_gradient_for_its_noise():
    model = Generator(noise=5, widths=(7,), batch=2)
    assert model.output_shape == (2, 3, 8, 8)
    # A 4 x 4 kernel meets one pixel and then 16.
    assert model.flops() == 2 * 2 * (2 * 5 * 7 * 16 + 3 * 7 * 3 * 16 * 16)


def test_new_sizes_repeat_no_height_or_width_and_do_not_grow():
    classifier = Classifier(name="resnet18_v1", size=(224, 224), batch=1, inference=True)
    heights, widths = np.transpose(NewSizes(classifier=classifier, count=240).sizes)
    assert len(set(heights)) == len(set(widths)) == 240
    largest_areas = (heights * widths).reshape(3, -1).max(axis=1)
    assert largest_areas == pytest.approx(224 * 224, rel=0.01)
