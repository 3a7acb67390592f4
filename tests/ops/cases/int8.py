"""The layers of quantized graphs. Expected values are sums written out in int64 or float64."""

import itertools

import numpy as np

from tests.ops.case import Input, between, case, fixed, normal, values


def codes(*shape):
    return Input(f"{normal(*shape).text}u", lambda random: random.randint(256, size=shape), "uint8")


def weights(*shape):
    return Input(f"{normal(*shape).text}s", lambda random: random.randint(-128, 128, size=shape), "int8")


def layer(op, data, weight, **attributes):
    filters = weight.draw(np.random.RandomState(0)).shape[0]
    return case(
        f"_contrib_int8_{op}",
        data,
        weight,
        fixed(between(1e-4, 1e-3, filters)),
        fixed(normal(filters)),
        **attributes,
    )


def convolved(zero_point=0, pad=0, stride=1, groups=1):
    def expected(data, weight, scale, bias):
        image = np.pad(data.astype(np.int64) - zero_point, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
        windows = np.lib.stride_tricks.sliding_window_view(image, weight.shape[2:], (2, 3))[
            :, :, ::stride, ::stride
        ]
        pairs = zip(np.split(windows, groups, 1), np.split(weight.astype(np.int64), groups), strict=True)
        sums = np.concatenate([np.einsum("ncyxij,fcij->nfyx", *pair) for pair in pairs], 1)
        return [sums * scale[:, None, None] + bias[:, None, None]]

    return expected


def convolution(channels, filters, size, side, zero_point=0, pad=0, stride=1, groups=1):
    return layer(
        "convolution",
        codes(2, channels, side, side + 1),
        weights(filters, channels // groups, size, size),
        kernel=(size, size),
        num_filter=filters,
        stride=(stride, stride),
        pad=(pad, pad),
        num_group=groups,
        zero_point=zero_point,
    ).expecting(outputs=convolved(zero_point, pad, stride, groups))


def dynamic_product(rows, weight, scale, steps=127):
    step = np.abs(rows).max(-1, keepdims=True) / np.float32(steps)
    return np.rint(rows / step).astype(np.float64) @ weight.T * step * scale


def elman(data, state, i2h, h2h, i2h_bias, h2h_bias, i2h_scale, h2h_scale):
    def step(hidden, x):
        total = dynamic_product(x, i2h, i2h_scale) + dynamic_product(hidden, h2h, h2h_scale)
        return np.tanh(total + i2h_bias + h2h_bias).astype(np.float32)

    return [np.stack(list(itertools.accumulate(data, step, initial=state[0]))[1:])]


def recurrent(mode, gates, units):
    vectors = [fixed(normal(gates * units))] * 2 + [fixed(between(1e-3, 5e-3, gates * units))] * 2
    states = [fixed(normal(1, 2, units))] * (2 if mode == "lstm" else 1)
    matrices = weights(gates * units, 5), weights(gates * units, units)
    return case(
        "_contrib_int8_rnn",
        fixed(normal(3, 2, 5)),
        *states,
        *matrices,
        *vectors,
        state_size=units,
        num_layers=1,
        mode=mode,
    )


def imported_convolution(data, weight, bias, *statistics):
    """Each filter's largest weight is 127.5 steps, of which a positive one loses the half."""
    steps = np.abs(weight).max((1, 2, 3), keepdims=True) / np.float32(127.5)
    (result,) = convolved(128, pad=1)(data, np.rint(weight / steps).clip(max=127), steps.ravel() * 0.02, bias)
    if not statistics:
        return [result]
    gamma, beta, mean, variance = (vector[:, None, None] for vector in statistics)
    return [gamma * (result - mean) / np.sqrt(variance + 1e-3) + beta]


FLOAT_FILTERS = codes(2, 3, 4, 5), fixed(normal(4, 3, 3, 3)), fixed(normal(4))
IMPORTED = {"kernel": (3, 3), "num_filter": 4, "pad": (1, 1), "scale": 0.02, "zero_point": 128}
CORNERS = values([[[0, 9], [200, 255]]]).astype("uint8")

SMALL = [
    case(
        "_contrib_int8_encode",
        fixed(values(-np.inf, -9, -0.75, 0.25, 0.75, 1.2, 200, np.nan)),
        scale=0.5,
        zero_point=3,
    ).expecting(outputs=[[0, 0, 1, 3, 5, 5, 255, 0]]),
    case("_contrib_int8_encode", normal(2), scale=0.0).fails("ArgumentError", "expects a positive scale"),
    case("_contrib_int8_encode", normal(2), zero_point=256).fails("ArgumentError", "zero_point of 0 to 255"),
    case("_contrib_int8_decode", CORNERS, scale=0.5, zero_point=9).expecting(
        outputs=[[[[[-4.5, 0], [95.5, 123]]]]]
    ),
    case("_contrib_int8_decode", normal(2)).fails("DTypeError", "expects data in uint8, but got float32"),
    convolution(3, 4, 3, 5, zero_point=7, pad=1, stride=2),
    convolution(4, 6, 2, 3, zero_point=128, groups=2),
    layer("dense", codes(2, 3, 2), weights(4, 6), num_hidden=4, zero_point=5).expecting(
        outputs=lambda x, w, scale, bias: [(x.reshape(2, 6).astype(int) - 5) @ w.T * scale + bias]
    ),
    layer(
        "dense", fixed(normal(2, 3, 6)), weights(4, 6), num_hidden=4, flatten=False, zero_point=128
    ).expecting(outputs=lambda x, w, scale, bias: [dynamic_product(x, w, scale) + bias]),
    layer("dense", fixed(between(0, 1e-30, 2, 6)), weights(4, 6), num_hidden=4).expecting(
        outputs=lambda x, w, scale, bias: [dynamic_product(x, w, scale, 255) + bias]
    ),
    layer("dense", fixed(between(0, 0, 2, 6)), weights(4, 6), num_hidden=4).expecting(
        outputs=lambda x, w, scale, bias: [[bias, bias]]
    ),
    layer("dense", codes(2, 6), normal(4, 6), num_hidden=4).fails("DTypeError", "expects weight in int8"),
    layer("dense", codes(1, 70_000), weights(1, 70_000), num_hidden=1).fails(
        "ShapeError", "at most 65793 products"
    ),
    case("_contrib_int8_pooling", CORNERS, kernel=(1, 2)).expecting(outputs=[[[[[9], [255]]]]]),
    case(
        "_contrib_int8_pooling",
        CORNERS,
        kernel=(2, 2),
        stride=(2, 2),
        pad=(1, 1),
        pool_type="avg",
        zero_point=100,
    ).expecting(outputs=[[[[[75, 77], [125, 139]]]]]),
    case("_contrib_int8_pooling", CORNERS, kernel=(1, 1), pool_type="sum").fails(
        "ArgumentError", "'max' or 'avg'"
    ),
    recurrent("rnn_tanh", 1, 4).expecting(outputs=elman),
    case("_imported_int8_convolution", *FLOAT_FILTERS, **IMPORTED).expecting(outputs=imported_convolution),
    case(
        "_imported_int8_convolution_batch_norm",
        *FLOAT_FILTERS,
        *[fixed(normal(4))] * 3,
        fixed(between(0.5, 2, 4)),
        fix_gamma=False,
        **IMPORTED,
    ).expecting(outputs=imported_convolution),
    case(
        "_imported_int8_dense",
        codes(2, 6),
        weights(4, 6),
        weights(4),
        *(fixed(values(end)) for end in (-2, 1, -1, 3)),
        num_hidden=4,
        int8_weights=True,
        scale=0.01,
    ).expecting(outputs=lambda x, w, bias, *_: [x * 0.01 @ (w.T * (2 / 127)) + bias * (3 / 127)]),
    case("_imported_int8_dense", codes(2, 6), weights(4, 6), num_hidden=4, no_bias=True).fails(
        "DTypeError", "expects weight in float32"
    ),
]

LARGE = [
    case("_contrib_int8_encode", fixed(normal(181, 187)), scale=0.013, zero_point=101),
    case("_contrib_int8_decode", codes(181, 187), scale=0.013, zero_point=101),
    convolution(3, 19, 7, 17, zero_point=115, pad=3, stride=2),
    convolution(20, 37, 3, 7, pad=1),
    convolution(19, 19, 3, 9, pad=1, groups=19),
    layer("dense", fixed(normal(7, 4101)), weights(67, 4101), num_hidden=67, zero_point=128),
    case("_contrib_int8_pooling", codes(2, 19, 9, 10), kernel=(3, 3), stride=(2, 2), pad=(1, 1)),
]

CASES = [*SMALL, *(each.large() for each in LARGE)]
