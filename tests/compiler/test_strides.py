"""`push_strides`, against eager results on whole numbers, whose sums are exact in any order."""

import re

import numpy as np
import pytest

from gluonlike import autograd, nd, nn
from gluonlike.compiler import without_passes


class Stages(nn.HybridBlock):
    """A residual block, and the two convolutions that read it."""

    def __init__(self, layer=nn.Conv2D, first=None, second=None, tail=lambda F, x, image: x):
        super().__init__()
        self.body = nn.HybridSequential()
        self.body.add(layer(5, 3, padding=1, activation="relu"), layer(4, 1))
        self.first, self.second = (
            layer(3, **{"kernel_size": 1, "strides": 2} | (options or {})) for options in (first, second)
        )
        self.tail = tail

    def hybrid_forward(self, F, x):
        image = self.tail(F, (self.body(x) + x).relu(), x)
        return self.first(image), self.second(image)


def whole_numbers(shape):
    return nd.array(np.random.default_rng(sum(shape)).integers(-2, 3, shape))


def compiled(net, *shapes):
    """The strides of the plan's convolutions, once it has given the eager results."""
    net.initialize()
    net(whole_numbers(shapes[0]))
    for parameter in net.collect_params().values():
        parameter.set_data(whole_numbers(parameter.shape))
    expected = [[each.asnumpy() for each in net(whole_numbers(shape))] for shape in shapes]
    net.hybridize()
    for shape, wanted in zip(shapes, expected, strict=True):
        for actual, each in zip(net(whole_numbers(shape)), wanted, strict=True):
            assert np.array_equal(actual.asnumpy(), each)
    return net.explain()


def image_sizes(plan):
    """Of all the values with the body's five channels."""
    return set(re.findall(r"\[2, ([\d, ]+), 5\] =", plan))


@pytest.mark.parametrize(
    ("layer", "space", "thinned"),
    [(nn.Conv1D, (7,), "4"), (nn.Conv2D, (7, 6), "4, 3"), (nn.Conv3D, (2, 5, 3), "1, 3, 2")],
)
def test_the_body_computes_only_the_pixels_that_are_read(layer, space, thinned):
    with without_passes("fuse_epilogues"):
        assert image_sizes(compiled(Stages(layer), (2, 4, *space))) == {thinned}
        with without_passes("push_strides"):
            assert image_sizes(compiled(Stages(layer), (2, 4, *space))) == {", ".join(map(str, space))}


@pytest.mark.parametrize(
    "options",
    [
        {"second": {"strides": 1}},
        {"second": {"strides": (2, 3)}},
        {"second": {"padding": 1}},
        {"second": {"kernel_size": (1, 2)}},
        {"tail": lambda F, image, x: F.broadcast_mul(image, x.max(2, keepdims=True))},
        {"tail": lambda F, image, x: F.broadcast_sub(image, image.max((2, 3), keepdims=True))},
    ],
    ids=["whole", "other stride", "padding", "window", "factor for each column", "reduction"],
)
def test_pixels_that_another_reader_needs_stay(options):
    assert image_sizes(compiled(Stages(**options), (2, 4, 7, 6))) == {"7, 6"}


def test_changing_sizes_share_plans():
    plan = compiled(Stages(), *((2, 4, 3 + step, 30 - 3 * step) for step in range(9)))
    assert plan.count("forward(") <= 3


def test_training_keeps_the_pixels_that_backward_reads():
    net, gradients = Stages(), []
    compiled(net, (2, 4, 7, 6))
    for hybridized in True, False:
        net.hybridize(hybridized)
        with autograd.record():
            loss = sum(each.sum() for each in net(whole_numbers((2, 4, 7, 6))))
        loss.backward()
        gradients.append([parameter.grad().asnumpy() for parameter in net.collect_params().values()])
    assert all(map(np.array_equal, *gradients))
