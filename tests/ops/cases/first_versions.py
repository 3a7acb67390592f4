import numpy as np

from tests.ops.case import case, normal, positive, state

IMAGES = normal(2, 2, 5, 4)
VECTORS = normal(3), normal(3), state(normal(3)), state(positive(3))


def normalized(data, gamma, beta, mean, variance):
    return [gamma * (data - mean) / np.sqrt(variance + 1e-3) + beta, mean, variance]


CASES = [
    case("Convolution_v1", IMAGES, normal(4, 1, 2, 3), normal(4), kernel=(2, 3), num_filter=4, num_group=2),
    *(
        case("Pooling_v1", IMAGES, pool_type=kind, **options)
        for kind in ["max", "avg", "sum"]
        for options in [
            {"kernel": (2, 2), "stride": (2, 2), "pad": (1, 1)},
            {"kernel": (2, 3), "stride": (2, 2), "pooling_convention": "full"},
            {"global_pool": True},
        ]
    ),
    # MXNet runs this one only as a symbol.
    case("BatchNorm_v1", normal(4, 3), *VECTORS, fix_gamma=False).expecting(
        outputs=lambda *arrays: normalized(*arrays)[:1]
    ),
    case("BatchNorm_v1", normal(4, 3), *VECTORS, output_mean_var=True)
    .in_training()
    .not_smooth()
    .expecting(outputs=lambda data, gamma, beta, *_: normalized(data, 1, beta, data.mean(0), data.var(0))),
]
