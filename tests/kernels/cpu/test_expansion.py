"""The fused expansion and depthwise convolution, on whole numbers, whose sums are exact in any order."""

import random

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from gluonlike import nd, nn
from tests.kernels.support import for_targets


class Block(nn.HybridBlock):
    def __init__(
        self, depth, channels, kernel=(3, 3), stride=(1, 1), dilate=(1, 1), pad=(1, 1), after=(0, 0)
    ):
        super().__init__()
        self.geometry, self.after = (kernel, stride, dilate, pad), after
        self.expand = nn.Conv2D(channels, 1, in_channels=depth)
        self.filter = nn.Conv2D(channels, kernel, stride, pad, dilate, groups=channels, in_channels=channels)
        self.initialize()
        self.draw_weights(0)
        self.hybridize()

    def draw_weights(self, seed):
        for parameter in self.collect_params().values():
            parameter.set_data(np.random.default_rng(seed).integers(-3, 4, parameter.shape))

    def hybrid_forward(self, F, x):
        wide = self.expand(x).clip(-2, 9)
        if any(self.after):
            wide = F.pad(wide, mode="constant", pad_width=(0, 0, 0, 0, 0, self.after[0], 0, self.after[1]))
        return self.filter(wide).relu()

    def expected(self, x):
        weight, bias, taps, shift = (each.data().asnumpy() for each in self.collect_params().values())
        kernel, stride, dilate, pad = self.geometry
        wide = (np.einsum("nchw,fc->nfhw", x, weight[..., 0, 0]) + bias[:, None, None]).clip(-2, 9)
        wide = np.pad(
            wide, [(0, 0), (0, 0), *((p, p + more) for p, more in zip(pad, self.after, strict=True))]
        )
        reach = [(size - 1) * step + 1 for size, step in zip(kernel, dilate, strict=True)]
        windows = sliding_window_view(wide, reach, (2, 3))
        windows = windows[:, :, :: stride[0], :: stride[1], :: dilate[0], :: dilate[1]]
        return (np.einsum("nfhwij,fij->nfhw", windows, taps[:, 0]) + shift[:, None, None]).clip(0)

    def check(self, *shape):
        x = np.random.default_rng(1).integers(-3, 4, shape)
        assert np.array_equal(self(nd.array(x)).asnumpy(), self.expected(x)), (shape, self.geometry)
        assert "kernel expand_then_filter" in self.explain()


@for_targets()
def test_random_blocks(target):
    """Some bands lie wholly in the padding, and some strides leave the last pixels unused."""
    draw = random.Random(0)
    for kernel, stride, dilate, channels in [((3, 3), (1, 1), (1, 1), 101), ((2, 5), (3, 2), (2, 1), 19)]:
        for height, width in (1, 1), (2, 7), (7, 2), (14, 15), (61, 90):
            depth, pad = draw.choice([1, 3, 33]), (draw.choice([1, 2, 40]), draw.randint(2, 3))
            Block(depth, channels, kernel, stride, dilate, pad).check(
                draw.randint(1, 3), depth, height, width
            )


def test_padding_on_one_side_is_absorbed():
    Block(5, 24, stride=(2, 2), pad=(0, 0), after=(1, 1)).check(1, 5, 30, 28)


@pytest.mark.parametrize("stride", [1, 2])
def test_one_plan_serves_changing_sizes(stride):
    block = Block(4, 40, stride=(stride, stride))
    for step in range(12):
        block.check(2 + step % 3, 4, 3 + 7 * step, 90 - 5 * step)
    assert block.explain().count("forward(") <= 3


def test_new_weights_are_used():
    block = Block(4, 40)
    for seed in range(3):
        block.draw_weights(seed)
        block.check(1, 4, 5, 6)
        block.check(1, 4, 5, 6)
