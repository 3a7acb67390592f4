from numpy.lib.stride_tricks import sliding_window_view

from tests.ops.case import case, normal, values

IMAGES = normal(2, 3, 5, 6)
WINDOWS = {"kernel": (2, 3), "stride": (2, 1), "dilate": (1, 2), "pad": (1, 0)}

CASES = [
    case("im2col", IMAGES, kernel=(2, 2)),
    case("im2col", IMAGES, **WINDOWS),
    # MXNet fails on other than two spatial axes.
    case("im2col", values([[1, 2, 3], [4, 5, 6]]), kernel=(2,)).expecting(
        outputs=[[[[1, 2], [2, 3], [4, 5], [5, 6]]]]
    ),
    case("col2im", values([[1, 2], [3, 4]]), output_size=(3,), kernel=(2,)).expecting(
        outputs=[[[[1, 5, 4]]]]
    ),
    case("im2col", normal(1, 2, 3, 3, 2), kernel=(2, 2, 2)).expecting(
        outputs=lambda x: [
            sliding_window_view(x, (2, 2, 2), (2, 3, 4)).reshape(2, 4, 8).swapaxes(1, 2).reshape(1, 16, 4)
        ]
    ),
    case("im2col", IMAGES, kernel=(6, 1)).fails("ShapeError", "cannot fit kernel (6, 1)"),
    case("im2col", IMAGES, kernel=(2,)).fails("ShapeError", "images of size (5, 6)"),
    case("col2im", normal(2, 12, 6), output_size=(5, 6), **WINDOWS),
    case("col2im", normal(2, 12, 5), output_size=(5, 6), **WINDOWS).fails("ShapeError", "channels * 6, 6)"),
    case("Correlation", IMAGES, IMAGES),
    case("Correlation", IMAGES, IMAGES, kernel_size=3, max_displacement=3, stride1=2, stride2=2, pad_size=3),
    case("Correlation", IMAGES, IMAGES, kernel_size=3, is_multiply=False),
    case("Correlation", IMAGES, IMAGES, kernel_size=2).fails("ArgumentError", "an odd kernel_size"),
    case("Correlation", IMAGES, IMAGES, max_displacement=3).fails("ShapeError", "larger pad_size"),
]
