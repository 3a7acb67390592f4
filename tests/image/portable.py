"""Calls that run in both MXNet and gluonlike. `scripts/record_images.py` records MXNet's results."""

import inspect
import json

import numpy as np

RESIZES = {
    "shrink": ((23, 31), (9, 14)),
    "enlarge": ((7, 9), (19, 13)),
    "both": ((17, 6), (8, 15)),
    "halve": ((16, 20), (8, 10)),
    "third": ((18, 24), (6, 8)),
    "one_axis": ((10, 13), (10, 5)),
    "one_pixel": ((1, 1), (3, 2)),
    "to_one_pixel": ((5, 8), (1, 1)),
}


def noise(mx, *shape, dtype="uint8"):
    return mx.nd.array(np.random.RandomState(sum(shape)).randint(256, size=shape), dtype=dtype)


def resizes(mx):
    for name, (given, (height, width)) in RESIZES.items():
        for interp in range(5):
            for dtype, channels in ("uint8", 3), ("float32", 1):
                image = noise(mx, *given, channels, dtype=dtype)
                yield f"{name}-{interp}-{dtype}", mx.image.imresize(image, width, height, interp)


def functions(mx):
    image, wide, planes = mx.image, noise(mx, 9, 14, 3), noise(mx, 2, 2, 5, 8, dtype="float32")

    def floats():  # Anew each time, as MXNet's functions overwrite their input.
        return wide.astype("float32")

    yield "resize_short", image.resize_short(wide, 5, 1)
    yield "resize_short-tall", image.resize_short(wide.swapaxes(0, 1), 12, 1)
    for size in 5, 20:
        yield f"resize_short-auto-{size}", image.resize_short(floats(), size, 9)
    yield "fixed_crop", image.fixed_crop(wide, 2, 1, 5, 4)
    yield "fixed_crop-beyond", image.fixed_crop(wide, 11, 7, 5, 4)
    yield "fixed_crop-resized", image.fixed_crop(floats(), 2, 1, 5, 4, (3, 7))
    for size in (5, 4), (20, 6), (6, 20):
        cropped, box = image.center_crop(floats(), size)
        yield f"center_crop-{size}", cropped
        yield f"center_crop-box-{size}", mx.nd.array(box)
    yield "random_size_crop-no-fit", image.random_size_crop(wide, (4, 4), (2, 3), (1, 1))[0]
    yield (
        "scale_down",
        mx.nd.array([image.scale_down((10, 7), s) for s in [(33, 21), (21, 33), (4, 5), (11, 2)]]),
    )
    yield "color_normalize", image.color_normalize(floats(), mx.nd.array([1, 2, 3]), mx.nd.array([4, 5, 6]))
    yield "copyMakeBorder", image.copyMakeBorder(wide, 1, 2, 3, 4, type=4)
    for zoom in {}, {"zoom_in": True}, {"zoom_out": True}:
        yield f"imrotate-{zoom}", image.imrotate(planes[0], 30, **zoom)
        yield (
            f"imrotate-batch-{zoom}",
            image.imrotate(planes.swapaxes(2, 3), mx.nd.array([-100, 200]), **zoom),
        )
    yield "imrotate-one-angle", image.imrotate(planes, 45)
    yield "ForceResizeAug", image.ForceResizeAug((4, 6))(floats())
    yield "HorizontalFlipAug", image.HorizontalFlipAug(1)(wide)
    yield "RandomGrayAug", image.RandomGrayAug(1)(floats())
    steps = image.CreateAugmenter((3, 4, 5), resize=6, mean=True, std=True, inter_method=1)
    yield "CreateAugmenter", image.SequentialAug(steps)(wide)


def jitters(mx):
    """For a generator whose uniform draws are their upper limit, and whose normal draws are 1, 2, 3 sigma."""
    for kind in "Brightness", "Contrast", "Saturation", "Hue":
        yield kind, getattr(mx.image, f"{kind}JitterAug")(0.3)(noise(mx, 3, 4, 3, dtype="float32"))
    lighting = mx.image.LightingAug(0.5, np.array([1.0, 2, 4]), np.arange(9.0).reshape(3, 3))
    yield "Lighting", lighting(noise(mx, 3, 4, 3, dtype="float32"))


def transforms(mx):
    t, wide = mx.gluon.data.vision.transforms, noise(mx, 9, 14, 3)
    blocks = {
        "Cast": t.Cast("int32"),
        "Resize": t.Resize((5, 7)),
        "Resize-ratio": t.Resize(6, keep_ratio=True, interpolation=0),
        "CenterCrop": t.CenterCrop(4),
        "CenterCrop-larger": t.CenterCrop((20, 6)),
        "CropResize": t.CropResize(1, 2, 6, 5),
        "CropResize-resized": t.CropResize(1, 2, 6, 5, (4, 8), 1),
        "RandomResizedCrop-no-fit": t.RandomResizedCrop((3, 5), scale=(2, 3)),
        "RandomApply-always": t.RandomApply(t.Resize(3), p=1),
        "RandomApply-never": t.RandomApply(t.Resize(3), p=0),
        "Rotate": t.Compose([t.ToTensor(), t.Rotate(20, zoom_in=True)]),
        "RandomRotation": t.Compose([t.ToTensor(), t.RandomRotation((20, 20.00001), zoom_out=True)]),
        "RandomRotation-never": t.Compose([t.ToTensor(), t.RandomRotation((20, 50), rotate_with_proba=0)]),
        "Compose": t.Compose([t.Resize(8), t.CenterCrop(6), t.ToTensor(), t.Normalize((0.4, 0.5, 0.6), 0.2)]),
    }
    for name, block in blocks.items():
        yield name, block(wide)


def descriptions(mx):
    """What augmenters dump, and the operator and attributes of each random transform."""
    everything = mx.image.CreateAugmenter(
        (3, 4, 5), 6, True, True, True, True, True, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1
    )
    lists = everything, mx.image.CreateAugmenter((3, 4, 5), rand_crop=True, std=np.ones(3), contrast=0.1)
    t = mx.gluon.data.vision.transforms
    kinds = t.RandomBrightness, t.RandomContrast, t.RandomSaturation, t.RandomHue, t.RandomLighting
    blocks = [kind(amount) for kind in kinds for amount in (0.25, 1.5)] + [t.RandomColorJitter(1, 2, 3, 4)]
    blocks += t.RandomFlipLeftRight(), t.RandomFlipTopBottom()
    nodes = [json.loads(block(mx.sym.var("x")).tojson())["nodes"][-1] for block in blocks]
    return {
        "dumps": [mx.image.SequentialAug(steps).dumps() for steps in lists],
        "nodes": [[node["op"], {k: float(v) for k, v in node.get("attrs", {}).items()}] for node in nodes],
    }


def signatures(module, names):
    """The parameters of each name, with their defaults. MXNet's catch-alls and home folder are left out."""
    return {
        name: [
            str(parameter.replace(annotation=parameter.empty)) if parameter.name != "root" else "root"
            for parameter in inspect.signature(getattr(module, name)).parameters.values()
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        ]
        for name in names
    }
