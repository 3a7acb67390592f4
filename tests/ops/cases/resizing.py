from tests.ops.case import case, fixed, normal, values


def nearest(*images, **attributes):
    return case("UpSampling", *images, sample_type="nearest", **attributes)


def bilinear(image, weight, **attributes):
    return case("UpSampling", image, weight, sample_type="bilinear", **attributes)


def resize(*images, **attributes):
    return case("_contrib_BilinearResize2D", *images, **attributes)


def adaptive(image, **attributes):
    return case("_contrib_AdaptiveAvgPooling2D", image, **attributes)


CASES = [
    nearest(normal(2, 2, 2, 3), scale=3),
    nearest(normal(1, 2, 2, 4), normal(1, 1, 1, 2), scale=2),
    nearest(normal(1, 2, 2, 4), normal(1, 2, 4, 8), scale=2, multi_input_mode="sum", num_args=2),
    nearest(normal(2, 19, 13, 11), scale=2).large(),
    nearest(normal(1, 1, 2, 2), normal(1, 1, 3, 3), scale=2).fails("ShapeError", "(4, 4) by whole factors"),
    nearest(normal(1, 1, 2, 2), normal(1, 2, 2, 2), scale=2, multi_input_mode="sum").fails(
        "ShapeError", "(1, 1, 2, 2) and (1, 2, 2, 2)"
    ),
    nearest(normal(1, 1, 2, 2), scale=0).fails("ArgumentError", "a scale of 1 or more"),
    bilinear(normal(1, 2, 2, 3), normal(2, 1, 4, 4), scale=2, num_filter=2),
    bilinear(normal(2, 1, 2, 2), normal(1, 1, 5, 5), scale=3, num_filter=1),
    bilinear(normal(1, 2, 2, 2), normal(2, 1, 3, 3), scale=2).fails(
        "ShapeError", "weight of shape (2, 1, 4, 4)"
    ),
    resize(normal(2, 2, 3, 4), height=5, width=3),
    resize(normal(1, 2, 3, 5), height=7, width=2, align_corners=False),
    resize(normal(1, 1, 1, 3), height=2),
    resize(normal(1, 1, 10, 10), scale_height=0.7, scale_width=2.3),
    resize(normal(1, 1, 4, 5), mode="odd_scale", scale_height=1.7, scale_width=1.7),
    resize(normal(1, 1, 3, 3), fixed(normal(1, 2, 4, 2)), mode="like"),
    *(resize(normal(1, 1, 4, 3), mode=f"to_{to}") for to in ("even_down", "even_up", "odd_down", "odd_up")),
    # MXNet takes the first pixel here, and PyTorch the middle.
    resize(values([[[1, 2, 4, 8]]]), align_corners=False).expecting(outputs=[[[[[3]]]]]),
    resize(values([[[1, 3]]]), scale_width=1.5).expecting(outputs=[[[[[1, 2, 3]]]]]),
    resize(normal(2, 19, 13, 11), height=29, width=37).large(),
    resize(normal(2, 3, 29, 37), height=7, width=19).large(),
    resize(normal(1, 1, 3, 3), height=0).fails("ShapeError", "(1, 1, 3, 3) to size (0, 1)"),
    resize(normal(1, 1, 3, 3), mode="odd_scale").fails("ArgumentError", "needs scale_height and scale_width"),
    adaptive(normal(2, 2, 3, 4)),
    adaptive(normal(1, 2, 4, 6), output_size=(2,)),
    adaptive(normal(2, 2, 5, 7), output_size=(3, 4)),
    adaptive(normal(1, 1, 2, 3), output_size=(5, 3)),
    adaptive(normal(2, 19, 23, 29), output_size=(6, 7)).large(),
    adaptive(normal(2, 3, 5, 37), output_size=(7, 5)).large(),
    adaptive(normal(2, 3, 4)).fails("ShapeError", "layout NCHW, but got shape (2, 3, 4)"),
    adaptive(normal(1, 1, 3, 4), output_size=(0, 2)).fails("ArgumentError", "2 sizes of 1 or more"),
    case("depth_to_space", normal(2, 8, 2, 3), block_size=2),
    case("depth_to_space", normal(2, 27, 5, 19), block_size=3).large(),
    case("depth_to_space", normal(1, 6, 2, 2), block_size=2).fails("ShapeError", "a multiple of 4 channels"),
    case("space_to_depth", normal(2, 2, 3, 6), block_size=3),
    case("space_to_depth", normal(1, 2, 3, 4), block_size=2).fails("ShapeError", "that 2 divides"),
    case("Crop", normal(1, 2, 5, 6), h_w=(2, 3), center_crop=True),
    case("Crop", normal(1, 2, 5, 6), fixed(normal(1, 1, 3, 2)), offset=(1, 4)),
    case("Crop", normal(1, 2, 5, 6), h_w=(2, 3), offset=(4, 0)).fails(
        "ShapeError", "(2, 3) at offset (4, 0)"
    ),
]
