"""The operators of `nd.image`. MXNet has no gradient for most, so finite differences check those."""

import colorsys

import numpy as np

from tests.ops.case import between, case, fixed

LUMA = np.array([0.299, 0.587, 0.114])


def pixels(*shape):
    return between(0, 256, *shape).astype("uint8")


def levels(*shape):
    return between(0, 255, *shape)


def stating(formula, unstated):
    return unstated.expecting(outputs=lambda image: [formula(image)])


def turned(image, turns):
    rows = [colorsys.rgb_to_hsv(*pixel) for pixel in image.reshape(-1, 3).tolist()]
    return np.reshape([colorsys.hsv_to_rgb((hue + turns) % 1, *rest) for hue, *rest in rows], image.shape)


def factor(value):
    return {"min_factor": value, "max_factor": value}


GEOMETRY = [
    *(
        case("_image_resize", fixed(levels(7, 6, 3)), size=size, interp=interp)
        for interp in range(5)
        for size in [(4, 3), (9, 4)]
    ),
    case("_image_resize", pixels(2, 7, 10, 3), size=5, keep_ratio=True),
    case("_image_resize", pixels(7, 10, 1), size=(3, 4), keep_ratio=True),
    case("_image_resize", pixels(7, 10, 3), size=4),
    case("_image_resize", pixels(4, 4, 3), size=4),
    stating(
        lambda x: x.reshape(2, 2, 2, 2, 3, 3).mean((2, 4)),
        case("_image_resize", levels(2, 4, 6, 3), size=2, interp=3),
    ),
    stating(
        lambda x: x.repeat(2, 0).repeat(3, 1), case("_image_resize", levels(2, 3, 2), size=(9, 4), interp=0)
    ),
    case("_image_resize", pixels(4, 4, 3)).fails("ArgumentError", "size of one or two positive numbers"),
    case("_image_resize", pixels(4, 4, 3), size=2, interp=7).fails("ArgumentError", "3 (area), 4 (lanczos)"),
    case("_image_resize", pixels(4, 4), size=2).fails("ShapeError", "(height, width, channels)"),
    case("_image_resize", pixels(0, 4, 3), size=2).fails("ShapeError", "at least one pixel"),
    case("_cvimresize", pixels(5, 7, 3), w=9, h=3),
    case("_image_crop", levels(5, 6, 3), x=1, y=2, width=4, height=3),
    case("_image_crop", pixels(2, 5, 6, 1), x=0, y=1, width=6, height=2),
    case("_image_crop", pixels(5, 6, 3), x=3, y=0, width=4, height=1).fails(
        "ShapeError", "6 wide and 5 high"
    ),
    case("_image_flip_left_right", pixels(3, 4, 3)),
    case("_image_flip_top_bottom", pixels(4, 3, 3)),
    # MXNet leaves the middle row or column of an odd number unwritten.
    stating(lambda x: x[:, :, ::-1], case("_image_flip_left_right", levels(2, 4, 3, 3))),
    stating(lambda x: x[:, ::-1], case("_image_flip_top_bottom", levels(2, 3, 4, 3))),
    case("_image_random_flip_left_right", pixels(3, 4, 3)).random(),
    case("_image_random_flip_top_bottom", levels(3, 4, 3)).random(),
    *(case("_cvcopyMakeBorder", pixels(2, 3, 3), top=1, bot=5, left=7, right=2, type=t) for t in range(5)),
    case("_cvcopyMakeBorder", pixels(1, 1, 1), top=2, bot=0, left=0, right=2, type=4),
    case("_cvcopyMakeBorder", pixels(2, 2, 3), top=1, bot=0, left=0, right=1, value=7),
    case("_cvcopyMakeBorder", pixels(2, 2, 3), top=0, bot=1, left=1, right=0, values=(8.5, 300)),
    case("_cvcopyMakeBorder", fixed(levels(2, 2, 3)), top=1, bot=1, left=1, right=1, values=(0.5, -1, 300)),
    case("_cvcopyMakeBorder", pixels(2, 2, 3), top=-1, bot=0, left=0, right=0).fails(
        "ArgumentError", "or more"
    ),
]

TENSORS = [
    case("_image_to_tensor", pixels(4, 5, 3)),
    case("_image_to_tensor", fixed(levels(2, 4, 5, 1))),
    case("_image_normalize", levels(3, 4, 5), mean=(1, 2, 3), std=(4, 5, 6)),
    case("_image_normalize", levels(2, 3, 4, 5), mean=0.5, std=2),
    case("_image_normalize", levels(4, 5, 3), mean=(1, 2, 3)).fails("ShapeError", "channels must come first"),
    case("_image_normalize", pixels(3, 4, 5)).fails("DTypeError", "floating-point"),
]

COLORS = [
    case("_image_random_brightness", pixels(4, 5, 3), **factor(1.5)),
    case("_image_random_contrast", pixels(4, 5, 3), **factor(1.5)),
    case("_image_random_contrast", fixed(levels(4, 5, 3)), **factor(0.4)),
    case("_image_random_contrast", fixed(levels(4, 5, 1)), **factor(0.4)),
    # MXNet takes 0.114 * blue for the grey.
    stating(
        lambda x: 0.4 * x + 0.6 * (x @ LUMA)[..., None],
        case("_image_random_saturation", levels(4, 5, 3), **factor(0.4)),
    ),
    case("_image_random_saturation", pixels(4, 5, 1), **factor(0.4)),
    *(case("_image_random_hue", fixed(levels(4, 5, 3)), **factor(turns)) for turns in (0.1, 0.9, 1.45)),
    stating(lambda x: turned(x, 0.3), case("_image_random_hue", levels(3, 2, 3), **factor(0.3))),
    case("_image_random_hue", pixels(4, 5, 2), **factor(1)).fails("ShapeError", "1 or 3 channels"),
    case("_image_random_hue", pixels(4, 5, 3), **factor(-1)).fails("ArgumentError", "not negative"),
    case("_image_adjust_lighting", fixed(levels(4, 5, 3)), alpha=(0.5, -1, 2)),
    case("_image_adjust_lighting", pixels(4, 5, 3), alpha=(0.5, -1, 2)),
    case("_image_random_lighting", levels(4, 5, 3), alpha_std=0.2).random(),
    case(
        "_image_random_color_jitter", levels(4, 5, 3), brightness=0.3, contrast=0.4, saturation=0.5, hue=0.1
    ).random(),
    case(
        "_image_random_color_jitter", pixels(4, 5, 3), brightness=0.3, contrast=0, saturation=0.5, hue=0
    ).random(),
]

FOR_KERNELS = [
    case(name, image(19, 37, 3), **attributes).large()
    for image in (pixels, levels)
    for name, attributes in [
        ("_image_resize", {"size": (23, 11), "interp": 3}),
        ("_resized_crop", {"box": (4, 2, 33, 17), "size": (41, 13), "interp": 1}),
        ("_image_flip_left_right", {}),
        ("_image_random_flip_left_right", {}),
        ("_image_random_brightness", factor(1.3)),
        ("_image_random_lighting", {"alpha_std": 0.2}),
        ("_image_random_color_jitter", {"brightness": 0.3, "contrast": 0.4, "saturation": 0.5, "hue": 0.1}),
        ("_image_to_tensor", {}),
    ]
]

CASES = [*GEOMETRY, *TENSORS, *COLORS, *FOR_KERNELS]
