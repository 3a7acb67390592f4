import numpy as np

from tests.ops.case import case, normal


def convolution(data, weight, **attributes):
    """From the shapes of the data and of the weight."""
    bias = [] if attributes.get("no_bias") else [normal(weight[0])]
    attributes = {"kernel": weight[2:], "num_filter": weight[0], **attributes}
    return case("Convolution", normal(*data), normal(*weight), *bias, **attributes)


def deconvolution(data, weight, **attributes):
    filters = weight[1] * attributes.get("num_group", 1)
    bias = [] if attributes.get("no_bias", True) else [normal(filters)]
    attributes = {"kernel": weight[2:], "num_filter": filters, **attributes}
    return case("Deconvolution", normal(*data), normal(*weight), *bias, **attributes)


def stride_2_dilation_3(data, weight):
    (x, y), (a, b) = data.ravel(), weight.ravel()
    return [[[[x * a, 0, y * a, x * b, 0, y * b]]]]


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

CASES += [
    deconvolution((2, 2, 4), (2, 3, 3)),
    deconvolution((2, 2, 4), (2, 3, 2), stride=(3,), pad=(1,), adj=(2,), no_bias=False),
    deconvolution((2, 2, 3, 4), (2, 3, 4, 3), stride=(2, 2), pad=(1, 1), adj=(0, 1), no_bias=False),
    deconvolution((1, 4, 3, 3), (4, 3, 2, 2), num_group=2, layout="NCHW", workspace=256),
    deconvolution((1, 3, 3, 2), (3, 1, 3, 3), num_group=3, stride=(2, 1)),
    deconvolution((1, 2, 3, 3), (2, 1, 3, 3), stride=(2, 2), pad=(9, 9), target_shape=(4, 7)),
    deconvolution((1, 2, 3, 3), (2, 1, 3, 3), pad=(1, 1), target_shape=(0, 0)),
    deconvolution((1, 1, 2), (1, 1, 2), stride=(2,), dilate=(3,)).expecting(outputs=stride_2_dilation_3),
    deconvolution((2, 3, 4), (2, 3, 3)).fails("ShapeError", "expects 2 channels, but got 3"),
    deconvolution((2, 2, 4), (2, 3, 3), stride=(2,), adj=(2,)).fails("ArgumentError", "below stride (2,)"),
    deconvolution((2, 2, 2), (2, 3, 3), pad=(2,)).fails("ShapeError", "no output from input of shape"),
    deconvolution((2, 2, 3), (2, 3, 3), target_shape=(7,)).fails("ShapeError", "(5,) to target_shape (7,)"),
    deconvolution((2, 2, 3), (2, 3, 3), target_shape=(4,)).fails("ShapeError", "only by an even amount"),
]

CASES += [
    large.large().within(1e-4)
    for large in [
        convolution((2, 3, 37, 41), (19, 3, 7, 7), stride=(2, 2), pad=(3, 3)),
        convolution((3, 35, 13, 15), (67, 35, 3, 3), pad=(1, 1)),
        # Channels in whole vectors, which lets the weight gradient copy its windows.
        convolution((3, 32, 9, 11), (67, 32, 3, 2), pad=(1, 0), stride=(2, 1)),
        # Wide enough for Winograd's method, forward and backward, with blocks cut short at both edges.
        convolution((2, 83, 21, 19), (131, 83, 3, 3), pad=(1, 1)),
        convolution((1, 97, 17, 16), (149, 97, 3, 3), pad=(0, 3), no_bias=True),
        convolution((2, 44, 9, 13), (44, 4, 3, 3), num_group=11, pad=(1, 1), stride=(1, 2)),
        convolution((1, 24, 70), (24, 8, 27), num_group=3, pad=(5,)),
        deconvolution((2, 38, 7, 9), (38, 2, 2, 2), num_group=19, stride=(2, 3)),
        deconvolution((5, 33, 1, 1), (33, 21, 4, 4)),
        convolution((2, 67, 9, 11), (131, 67, 1, 1), stride=(2, 2), no_bias=True),
        convolution((2, 37, 15, 13), (37, 1, 3, 3), num_group=37, pad=(1, 1)),
        convolution((2, 34, 53), (38, 17, 5), num_group=2, dilate=(2,)),
        convolution((1, 5, 7, 9, 11), (17, 5, 3, 2, 3), stride=(1, 2, 1), pad=(1, 0, 1)),
        deconvolution((3, 35, 7, 9), (35, 19, 4, 4), stride=(2, 2), pad=(1, 1), no_bias=False),
        deconvolution((2, 17, 11, 5), (17, 3, 3, 3), stride=(3, 2), adj=(2, 1), dilate=(1, 2)),
    ]
]
