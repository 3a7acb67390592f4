"""Check unmodified GluonCV on gluonlike against GluonCV on MXNet, with random weights.

The one program runs under both. Neither environment may have PyTorch 2, which GluonCV rejects.

    pip install mxnet==1.9.1 numpy==1.23.5 gluoncv==0.10.5     # Python 3.11
    python scripts/verify_gluoncv.py record FOLDER [MODEL ...]

    pip install . gluoncv==0.10.5 setuptools                   # GluonCV imports distutils
    gluonlike run scripts/verify_gluoncv.py check FOLDER [MODEL ...]
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import gluoncv
import mxnet as mx
import numpy as np
from gluoncv.data.batchify import Stack, Tuple
from gluoncv.data.transforms.presets.ssd import SSDDefaultTrainTransform
from gluoncv.model_zoo.ssd.target import SSDTargetGenerator

MODELS = [
    "resnet18_v1",
    "resnet50_v2",
    "resnet50_v1b",
    "ssd_300_vgg16_atrous_voc",
    "ssd_512_resnet18_v1_voc",
    "ssd_512_resnet50_v1_voc",
    "ssd_512_mobilenet1.0_voc",
    "yolo3_darknet53_voc",
    "yolo3_mobilenet1.0_voc",
]
TRAINED = "ssd_512_resnet18_v1_voc"
STEPS = 5
SIZE = 320
OBJECTS = np.array([[20, 30, 200, 260, 3], [150, 100, 300, 220, 7]], np.float32)
"""Corners and class."""

TOLERANCE = 1e-3
"""Relative to the largest value. Deep networks with random weights amplify rounding errors."""
LEAST_DETECTIONS_FOUND = 0.95
"""Rounding can decide which of two overlapping boxes survives."""


def build(name: str) -> Any:
    is_detector = name.startswith(("ssd", "yolo"))
    return gluoncv.model_zoo.get_model(
        name, pretrained=False, **{"pretrained_base": False} if is_detector else {}
    )


def images(count: int) -> Any:
    return mx.nd.array(np.random.RandomState(0).normal(size=(count, 3, SIZE, SIZE)))


def save_random_weights(name: str, path: Path) -> None:
    net, random = build(name), np.random.RandomState(1)
    net.initialize()
    net(images(1))
    for key, parameter in net.collect_params().items():
        shape = parameter.shape
        if key.endswith("weight"):
            parameter.set_data(mx.nd.array(random.normal(0, np.prod(shape[1:]) ** -0.5, shape)))
        elif key.endswith(("gamma", "_var")):
            parameter.set_data(mx.nd.array(random.uniform(0.7, 1.3, shape)))
        elif key.endswith(("bias", "beta", "_mean")):
            parameter.set_data(mx.nd.array(random.normal(0, 0.1, shape)))
    net.save_parameters(str(path))


def observe(name: str, weights: Path) -> dict[str, Any]:
    """What the model does once it is loaded and hybridized."""
    net, seen = build(name), {}
    net.load_parameters(str(weights))
    net.hybridize(static_alloc=True)
    if not hasattr(net, "set_nms"):
        return {"scores": net(images(1)).asnumpy()}
    seen["detections"] = mx.nd.concat(*net(images(1)), dim=-1).asnumpy()[0]
    net.set_nms(nms_thresh=0)  # Every candidate, in a fixed order.
    _, scores, boxes = net(images(1))
    seen |= {"scores": scores.asnumpy(), "boxes": boxes.asnumpy()}
    if name == TRAINED:
        net.hybridize()  # MXNet keeps to the mode of the first call until then.
        seen["losses"] = np.array(train(net, fixed_batches(net)))
    return seen


def anchors_of(net: Any) -> Any:
    with mx.autograd.train_mode():
        return net(mx.nd.zeros((1, 3, SIZE, SIZE)))[2]


def fixed_batches(net: Any) -> list[Any]:
    objects = mx.nd.array(OBJECTS[None])
    generator = SSDTargetGenerator(negative_mining_ratio=-1)
    classes, boxes, _ = generator(anchors_of(net), None, objects[:, :, :4], objects[:, :, 4:])
    return [(images(2), classes.repeat(2, axis=0), boxes.repeat(2, axis=0))] * STEPS


def augmented_batches(net: Any) -> Any:
    """GluonCV's own pipeline, in worker processes. Its draws differ from run to run."""
    photos = np.random.RandomState(2).randint(0, 256, (4, 300, 400, 3))
    samples = mx.gluon.data.SimpleDataset([(mx.nd.array(photo, dtype="uint8"), OBJECTS) for photo in photos])
    dataset = samples.transform(SSDDefaultTrainTransform(SIZE, SIZE, anchors_of(net)))
    return mx.gluon.data.DataLoader(dataset, 2, batchify_fn=Tuple(Stack(), Stack(), Stack()), num_workers=2)


def train(net: Any, batches: Any) -> list[float]:
    options = {"learning_rate": 1e-4, "momentum": 0.9, "wd": 5e-4}
    trainer, criterion = (
        mx.gluon.Trainer(net.collect_params(), "sgd", options),
        gluoncv.loss.SSDMultiBoxLoss(),
    )
    losses = []
    for batch, classes, boxes in batches:
        with mx.autograd.record():
            class_predictions, box_predictions, _ = net(batch)
            loss, _, _ = criterion(class_predictions, box_predictions, classes, boxes)
            mx.autograd.backward(loss)
        trainer.step(1)
        losses.append(float(loss[0].sum().asscalar()))
    return losses


def relative_error(ours: Any, theirs: Any) -> float:
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max()) if ours.shape == theirs.shape else np.inf


def fraction_found(ours: Any, theirs: Any) -> float:
    """How many of MXNet's detections, rows of class, score and corners, are among ours."""
    theirs = theirs[theirs[:, 0] >= 0]
    close = np.abs(theirs[:, None] - ours) <= TOLERANCE * np.abs(theirs).max(axis=0)
    return float(close.all(axis=2).any(axis=1).mean())


def record(name: str, folder: Path) -> bool:
    save_random_weights(name, folder / f"{name}.params")
    np.savez(folder / f"{name}.npz", **observe(name, folder / f"{name}.params"))
    print(f"{name}: recorded")
    return True


def check(name: str, folder: Path) -> bool:
    ours, theirs = observe(name, folder / f"{name}.params"), np.load(folder / f"{name}.npz")
    errors = {key: relative_error(ours[key], theirs[key]) for key in theirs if key != "detections"}
    report = [f"{key} error {error:.1e}" for key, error in errors.items()]
    passed = all(error <= TOLERANCE for error in errors.values())
    if "detections" in theirs:
        found = fraction_found(ours["detections"], theirs["detections"])
        report.append(f"{found:.0%} of detections found")
        passed &= found >= LEAST_DETECTIONS_FOUND
    if name == TRAINED:
        net = build(name)
        net.load_parameters(str(folder / f"{name}.params"))
        net.hybridize()
        augmented = train(net, augmented_batches(net))
        report.append(f"losses {ours['losses'].round(3)}, on augmented batches {np.round(augmented, 3)}")
        passed &= len(augmented) == 2 and bool(np.isfinite(augmented).all())
    print(f"{name}: {'ok' if passed else 'FAILED'}, {', '.join(report)}")
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=MODELS)
    arguments = parser.parse_args()
    if (arguments.action == "check") != ("gluonlike" in sys.modules):
        parser.error("record under MXNet, and check under `gluonlike run`")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    action = record if arguments.action == "record" else check
    results = [action(name, arguments.folder) for name in arguments.models]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
