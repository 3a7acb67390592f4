import itertools

import numpy as np

from tests.ops.case import between, case, normal, values

IMAGES = normal(2, 3, 4, 5)
AFFINE = {"transform_type": "affine", "sampler_type": "bilinear", "target_shape": (3, 4)}
GROUPED = {"kernel": (2, 3), "num_filter": 4, "num_group": 2, "num_deformable_group": 3}
STRIDED = {"kernel": (2, 2), "num_filter": 2, "stride": (2, 1), "dilate": (1, 2), "pad": (1, 0)}


def modulated(data, offset, mask, weight, bias):
    """Equation 1 of Zhu et al. for `STRIDED`, with each pixel weighted by a tent around the position."""
    result = np.zeros((len(data), len(weight), *mask.shape[2:])) + bias[:, None, None]
    for n, i, j, u, v in itertools.product(*map(range, (len(data), *mask.shape[2:], 2, 2))):
        tap = 2 * u + v
        y, x = 2 * i - 1 + u + offset[n, 2 * tap, i, j], j + 2 * v + offset[n, 2 * tap + 1, i, j]
        rows, columns = (np.maximum(0, 1 - abs(np.arange(size) - at)) for size, at in [(4, y), (5, x)])
        result[n, :, i, j] += weight[:, :, u, v] @ (rows @ data[n] @ columns) * mask[n, tap, i, j]
    return [result]


CASES = [
    case("BilinearSampler", IMAGES, between(-1.7, 1.7, 2, 2, 3, 4)),
    case("BilinearSampler", IMAGES, normal(2, 3, 4, 2)).fails("ShapeError", "(2, 2, rows, columns)"),
    case("GridGenerator", normal(2, 6), transform_type="affine", target_shape=(3, 4)),
    case("GridGenerator", normal(2, 2, 3, 4), transform_type="warp"),
    # MXNet gives NaN for a single row.
    case("GridGenerator", values([1, 0, 0, 0, 1, 0]), transform_type="affine", target_shape=(1, 2)).expecting(
        outputs=[[[[[-1, 1]], [[0, 0]]]]]
    ),
    case("GridGenerator", normal(2, 6), transform_type="affine").fails("ArgumentError", "(height, width)"),
    case("GridGenerator", IMAGES, transform_type="warp").fails("ShapeError", "(batch, 2, height, width)"),
    case("SpatialTransformer", IMAGES, between(-0.3, 0.3, 2, 6), **AFFINE),
    case("SpatialTransformer", IMAGES, normal(2, 6), **AFFINE),
    case("SpatialTransformer", IMAGES, normal(2, 4), **AFFINE).fails("ShapeError", "loc of shape (2, 6)"),
    case(
        "_contrib_DeformableConvolution", IMAGES, normal(2, 8, 3, 3), normal(2, 3, 2, 2), normal(2), **STRIDED
    ),
    case(
        "_contrib_DeformableConvolution",
        normal(2, 6, 3, 4),
        normal(2, 36, 2, 2),
        normal(4, 3, 2, 3),
        no_bias=True,
        **GROUPED,
    ),
    case(
        "_contrib_DeformableConvolution",
        values([[[1, 2, 4], [3, 7, 9]]]),
        values(np.zeros((2, 2, 3)).tolist()),
        values([[[2]]]),
        kernel=(1, 1),
        num_filter=1,
        no_bias=True,
    ).not_smooth(),
    case("_contrib_DeformableConvolution", IMAGES, IMAGES, normal(2, 3, 2, 2), normal(2), **STRIDED).fails(
        "ShapeError", "offset of shape (2, 8, 3, 3)"
    ),
    case("BilinearSampler", normal(3, 17, 19, 23), between(-1.2, 1.2, 3, 2, 21, 13)).large().within(1e-4),
    # MXNet has it only on a GPU.
    case(
        "_contrib_ModulatedDeformableConvolution",
        IMAGES,
        normal(2, 8, 3, 3),
        normal(2, 4, 3, 3),
        normal(2, 3, 2, 2),
        normal(2),
        **STRIDED,
    ).expecting(outputs=modulated),
]
