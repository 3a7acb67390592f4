import numpy as np

from tests.ops.case import case, normal


def convolution(data, weight, **attributes):
    """From the shapes of the data and of the weight."""
    bias = [] if attributes.get("no_bias") else [normal(weight[0])]
    attributes = {"kernel": weight[2:], "num_filter": weight[0], **attributes}
    return case("Convolution", normal(*data), normal(*weight), *bias, **attributes)


def channels_last(data, weight, bias):
    windows = np.lib.stride_tricks.sliding_window_view(data, weight.shape[1:3], (1, 2))
    return [np.einsum("nyxcij,fijc->nyxf", windows, weight) + bias]


CASES = [
    convolution((2, 2, 7), (3, 2, 3)),
    convolution((2, 2, 8), (3, 2, 2), stride=(3,), pad=(2,), dilate=(2,)),
    convolution((2, 2, 4, 5), (3, 2, 3, 2)),
    convolution((1, 2, 6, 5), (2, 2, 3, 2), stride=(2, 1), pad=(1, 0), dilate=(1, 2), no_bias=True),
    convolution((2, 4, 3, 3), (6, 2, 2, 2), num_group=2, layout="NCHW", workspace=256, cudnn_off=True),
    convolution((1, 3, 4, 4), (3, 1, 3, 3), num_group=3, pad=(1, 1), stride=(2, 2)),
    convolution((1, 2, 3, 4, 3), (2, 2, 2, 3, 1), stride=(1, 2, 2), pad=(1, 0, 0)),
    # MXNet has this layout only on GPUs.
    convolution((2, 4, 5, 3), (2, 2, 4, 3), kernel=(2, 4), layout="NHWC").expecting(outputs=channels_last),
    convolution((2, 3, 4, 4), (3, 2, 3, 3)).fails("ShapeError", "expects 2 channels, but got 3"),
    convolution((2, 4, 4), (3, 2, 3, 3)).fails("ShapeError", "layout NCHW, but got shape (2, 4, 4)"),
    convolution((2, 2, 2, 4), (3, 2, 3, 3)).fails("ShapeError", "cannot fit kernel (3, 3)"),
    convolution((2, 4, 4), (3, 2, 3), num_group=2).fails("ShapeError", "into 2 groups"),
    convolution((2, 2, 4), (3, 2, 3), stride=(0,)).fails(
        "ArgumentError", "stride to be 1 sizes of 1 or more"
    ),
]
