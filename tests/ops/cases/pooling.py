import numpy as np

from tests.ops.case import case, normal, positive, values

LOWEST = np.finfo("float32").min


def pooling(data, kind, **attributes):
    return case("Pooling", data, pool_type=kind, **attributes)


def overhanging(data, kind, **attributes):
    return pooling(
        data, kind, kernel=(3, 2), stride=(2, 3), pad=(1, 0), pooling_convention="full", **attributes
    )


def line(*numbers):
    return values([list(numbers)])


CASES = [
    each
    for kind in ("max", "avg", "sum")
    for each in [
        pooling(normal(2, 2, 5), kind, kernel=(2,)),
        pooling(normal(1, 2, 5, 6), kind, kernel=(3, 3), stride=(2, 2), pad=(1, 1)),
        pooling(normal(1, 2, 3, 4, 5), kind, kernel=(2, 1, 3), stride=(1, 2, 2), pad=(1, 0, 1)),
        pooling(normal(1, 4, 5, 2), kind, kernel=(2, 3), stride=(2, 1), layout="NHWC"),
        pooling(normal(2, 2, 3, 4), kind, global_pool=True),
        pooling(normal(2, 3, 2), kind, global_pool=True, kernel=(7,), pad=(1,), layout="NWC"),
        overhanging(normal(1, 2, 4, 7), kind),
        overhanging(normal(1, 2, 4, 7).astype("float64"), kind).within(1e-12),
        overhanging(normal(1, 2, 4, 7).astype("float16"), kind).within(4e-3),
        overhanging(normal(3, 37, 22, 19), kind).large(),
        pooling(normal(2, 67, 23, 21), kind, kernel=(3, 3), stride=(2, 2), pad=(1, 1)).large(),
        pooling(normal(2, 5, 7, 9, 11), kind, kernel=(2, 3, 2), stride=(2, 1, 3)).large(),
        pooling(normal(3, 131, 7, 7), kind, global_pool=True).large(),
    ]
]

CASES += [
    overhanging(normal(1, 2, 4, 7), "avg", count_include_pad=False),
    pooling(normal(1, 2, 5), "avg", kernel=(1,), stride=(3,), pooling_convention="full"),
    pooling(normal(1, 2, 5), "lp", kernel=(2,), p_value=1),
    overhanging(normal(1, 2, 4, 7), "lp", p_value=2),
    pooling(positive(1, 2, 3, 3), "lp", global_pool=True, p_value=3),
    pooling(line(0, 0, 3, 4), "lp", kernel=(2,), stride=(2,), p_value=2)
    .expecting(outputs=[[[[0, 5]]]], gradients=[[[[0, 0, 0.6, 0.8]]]])
    .not_smooth(),
    # MXNet runs this convention only in one dimension, and only with three zeros as `pad`.
    pooling(normal(1, 2, 5), "max", kernel=(3,), stride=(2,), pad=(0, 0, 0), pooling_convention="same"),
    pooling(line(1, 2, 3, 4, 6), "avg", kernel=(3,), stride=(2,), pooling_convention="same").expecting(
        outputs=[[[[2, 13 / 3, 6]]]]
    ),
    # Ties.
    pooling(values([[[1, 2, 2], [2, 2, 0]]]), "max", kernel=(2, 2)).not_smooth(),
    pooling(values([[[1, 2, 2], [2, 2, 0]]]), "max", global_pool=True).not_smooth(),
    pooling(line(1, 2, 3, 4, 5), "max", kernel=(1,), stride=(3,), pooling_convention="full")
    .expecting(outputs=[[[[1, 4, LOWEST]]]], gradients=[[[[1, 0, 0, 1, 0]]]])
    .not_smooth(),
    pooling(line(1, np.nan, 3, 2), "max", kernel=(2,))
    .expecting(outputs=[[[[np.nan, np.nan, 3]]]], gradients=[[[[0, 2, 1, 0]]]])
    .not_smooth(),
    pooling(line(-np.inf, -np.inf, 3), "max", kernel=(2,), pad=(1,))
    .expecting(outputs=[[[[-np.inf, -np.inf, 3, 3]]]], gradients=[[[[2, 0, 2]]]])
    .not_smooth(),
    pooling(line(6e4, 6e4).astype("float16"), "avg", kernel=(2,)).expecting(outputs=[[[[6e4]]]]).not_smooth(),
    pooling(normal(1, 2, 2, 5), "max", kernel=(3, 3)).fails("ShapeError", "cannot fit kernel (3, 3)"),
    pooling(normal(1, 2, 5), "max", kernel=(3, 3)).fails(
        "ShapeError", "layout NCHW, but got shape (1, 2, 5)"
    ),
    pooling(normal(1, 2, 5), "max").fails("ArgumentError", "a kernel of 1 to 3 dimensions"),
    pooling(normal(1, 2), "avg", global_pool=True).fails("ShapeError", "at least one pixel"),
    pooling(normal(1, 2, 5), "lp", kernel=(2,)).fails("ArgumentError", "p_value to be 1, 2 or 3"),
    pooling(normal(1, 2, 5), "max", kernel=(2,), pad=(1,), pooling_convention="same").fails(
        "ArgumentError", "takes no padding"
    ),
]
