"""Teach the COCO detector your own classes.

Beside each image lies a `.txt` file of the same name in YOLO's format. It has a line for each object: the
number of its class, then the middle's x and y, the width and the height, as fractions of the image.
A class that has one of COCO's names, such as person or car, keeps the weights that score it.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

import gluonlike as mx
from gluonlike import autograd, gluon, nd
from gluonlike.model_zoo import detection, get_model
from gluonlike.model_zoo.pretrained import write_meta

AUGMENTERS = [
    mx.image.DetRandomSelectAug(
        [
            mx.image.DetRandomCropAug(area_range=(0.3, 1), min_eject_coverage=0.3),  # Zooms in.
            mx.image.DetRandomPadAug(area_range=(1, 2)),  # Zooms out.
        ],
        skip_prob=0.2,
    ),
    mx.image.DetHorizontalFlipAug(0.5),
]


def read_labels(path: Path, num_classes: int) -> np.ndarray:
    """Rows of class, left, top, right and bottom, as fractions of the image."""
    try:
        lines = [line.split() for line in path.read_text().splitlines() if line.strip()]
        rows = np.array(lines, np.float32).reshape(len(lines), 5)
        if not np.isin(rows[:, 0], range(num_classes)).all() or not (abs(rows[:, 1:] - 0.5) <= 0.5).all():
            raise ValueError("a number is out of range")
    except ValueError as error:
        raise SystemExit(
            f"{path}: a line is a class from 0 to {num_classes - 1} and four fractions: {error}"
        ) from None
    classes, middles, sizes = np.split(rows, [1, 3], axis=1)
    return np.hstack([classes, middles - sizes / 2, middles + sizes / 2])


def open_dataset(folder: Path, net: detection.SSD, augment: bool = False) -> gluon.data.Dataset:
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in (".jpg", ".jpeg", ".png"))
    if not paths:
        raise SystemExit(f"There are no JPEG or PNG images in {folder}.")
    labels = [read_labels(path.with_suffix(".txt"), len(net.classes)) for path in paths]
    most_objects = max(1, *map(len, labels))

    def load(path: Path, objects: np.ndarray) -> tuple[nd.NDArray, np.ndarray]:
        # Labelling tools show a photo upright, so that is the picture which its boxes fit.
        image = mx.image.imread(path, as_shown=True)
        for augmenter in AUGMENTERS if augment else []:
            image, objects = augmenter(image, objects)
        padded = np.full((most_objects, 5), -1, np.float32)
        padded[: len(objects)] = np.hstack([objects[:, 1:] * net.preprocess.size, objects[:, :1]])
        return net.preprocess(image), padded

    return gluon.data.ArrayDataset(paths, labels).transform(load)


def mean_average_precision(net: detection.SSD, batches: gluon.data.DataLoader, ctx: mx.Context) -> float:
    metric = detection.MeanAveragePrecision()
    for images, labels in batches:
        metric.update(labels, net(images.as_in_context(ctx)))
    return metric.get()[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="a folder of images and labels")
    parser.add_argument("valid", type=Path, help="another, to choose the best epoch on")
    parser.add_argument(
        "--classes", nargs="+", required=True, help="their names, in the order of their numbers"
    )
    parser.add_argument("--weights", help="the COCO model's detect.tflite or .params (default: download it)")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument(
        "--rescore",
        action="store_true",
        help="train the scores of COCO's classes too, for many or unusual images",
    )
    parser.add_argument("--out", default="finetuned", help="the prefix of the exported model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--gpu", action="store_true")
    args = parser.parse_args()
    ctx = mx.gpu() if args.gpu else mx.cpu()
    mx.random.seed(args.seed)

    net = get_model("ssd_300_mobilenet0.75_coco", pretrained=not args.weights, ctx=ctx)
    if args.weights:
        detection.load_weights(net, args.weights, ctx)
    net.reset_class(args.classes)
    net.class_predictors.initialize(mx.init.Normal(0.001), ctx)  # Unless they have reused weights.
    net.features.collect_params().setattr("grad_req", "null")  # A few images can train only the heads.
    # COCO's own scores come from a hundred thousand images, and a few more only blur them.
    learns = nd.array(
        [False, *(args.rescore or name not in detection.COCO_CLASSES for name in args.classes)], ctx
    )
    net.hybridize()

    train_set = open_dataset(args.train, net, augment=True)
    train_batches = gluon.data.DataLoader(train_set, args.batch_size, shuffle=True)
    valid_batches = gluon.data.DataLoader(open_dataset(args.valid, net), args.batch_size)
    match = detection.AnchorMatcher()
    loss = detection.MultiBoxLoss(min_hard_negatives=3, scoring=net.scoring)  # Empty images teach too.
    cosine = partial(mx.lr_scheduler.CosineScheduler, args.epochs * len(train_batches))
    # Adam's steps are long however small the gradient. That suits new classes, not boxes that already fit.
    trainers = [
        gluon.Trainer(net.class_predictors.collect_params(), "adam", {"lr_scheduler": cosine(0.001)}),
        gluon.Trainer(
            net.box_predictors.collect_params(), "sgd", {"lr_scheduler": cosine(0.002), "momentum": 0.9}
        ),
    ]

    best, best_epoch = mean_average_precision(net, valid_batches, ctx), 0
    print(f"before: mAP {best:.3f}")
    net.export(args.out)
    write_meta(args.out, net.classes, net.preprocess)

    for epoch in range(1, args.epochs + 1):
        history = []
        for images, labels in train_batches:
            with autograd.record():
                logits, offsets, anchors = net(images.as_in_context(ctx))
                logits = learns * logits + (1 - learns) * nd.stop_gradient(logits)
                losses = loss(logits, offsets, *match(anchors, labels.as_in_context(ctx)))
            losses.backward()
            for trainer in trainers:
                trainer.step(len(images))
            history.append(losses)
        score = mean_average_precision(net, valid_batches, ctx)
        print(f"epoch {epoch}: loss {nd.concat(*history, dim=0).mean().asscalar():.3f}, mAP {score:.3f}")
        if not score < best:  # Training on a few images can also do harm.
            best, best_epoch = score, epoch
            net.export(args.out)

    print(f"Kept epoch {best_epoch}. Try it: gluonlike detect --model {args.out} IMAGE")


if __name__ == "__main__":
    main()
