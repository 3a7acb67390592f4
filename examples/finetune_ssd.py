"""Teach the COCO detector your own classes.

Beside each image lies a `.txt` file of the same name in YOLO's format. It has a line for each object: the
number of its class, then the middle's x and y, the width and the height, as fractions of the image.
"""

import argparse
from pathlib import Path

import numpy as np

import gluonlike as mx
from gluonlike import autograd, gluon, nd
from gluonlike.model_zoo import detection, get_model
from gluonlike.model_zoo.pretrained import write_meta


def read_labels(path: Path, num_classes: int, side: int) -> np.ndarray:
    """Rows of left, top, right, bottom and class, for the image stretched to `side` pixels each way."""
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
    return np.hstack([(middles - sizes / 2) * side, (middles + sizes / 2) * side, classes])


def open_dataset(folder: Path, net: detection.SSD) -> gluon.data.Dataset:
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in (".jpg", ".jpeg", ".png"))
    if not paths:
        raise SystemExit(f"There are no JPEG or PNG images in {folder}.")
    labels = [read_labels(path.with_suffix(".txt"), len(net.classes), net.preprocess.size) for path in paths]
    padded = np.full((len(paths), max(1, *map(len, labels)), 5), -1, np.float32)
    for rows, objects in zip(padded, labels, strict=True):
        rows[: len(objects)] = objects
    files = gluon.data.ArrayDataset(paths, padded)
    # Labelling tools show a photo upright, so that is the picture which its boxes fit.
    return files.transform_first(lambda path: net.preprocess(mx.image.imread(path, as_shown=True)))


def mean_average_precision(net: detection.SSD, batches: gluon.data.DataLoader, ctx: mx.Context) -> float:
    metric = detection.MeanAveragePrecision()
    for images, labels in batches:
        metric.update(labels, net(images.as_in_context(ctx)))
    return metric.get()[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="a folder of images and labels")
    parser.add_argument("valid", type=Path, help="another, to measure on")
    parser.add_argument(
        "--classes", nargs="+", required=True, help="their names, in the order of their numbers"
    )
    parser.add_argument("--weights", help="the COCO model's detect.tflite or .params (default: download it)")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--out", default="finetuned", help="the prefix of the exported model")
    parser.add_argument("--gpu", action="store_true")
    args = parser.parse_args()
    ctx = mx.gpu() if args.gpu else mx.cpu()
    mx.random.seed(0)

    net = get_model("ssd_300_mobilenet0.75_coco", pretrained=not args.weights, ctx=ctx)
    if args.weights:
        detection.load_weights(net, args.weights, ctx)
    net.reset_class(args.classes)
    net.class_predictors.initialize(mx.init.Normal(0.001), ctx)
    net.features.collect_params().setattr("grad_req", "null")  # A few images can train only the heads.
    net.hybridize()

    train_batches = gluon.data.DataLoader(open_dataset(args.train, net), args.batch_size, shuffle=True)
    valid_batches = gluon.data.DataLoader(open_dataset(args.valid, net), args.batch_size)
    match, loss = detection.AnchorMatcher(), detection.MultiBoxLoss(scoring=net.scoring)
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.001})

    for epoch in range(1, args.epochs + 1):
        history = []
        for images, labels in train_batches:
            with autograd.record():
                logits, offsets, anchors = net(images.as_in_context(ctx))
                losses = loss(logits, offsets, *match(anchors, labels.as_in_context(ctx)))
            losses.backward()
            trainer.step(len(images))
            history.append(losses)
        score = mean_average_precision(net, valid_batches, ctx)
        print(f"epoch {epoch}: loss {nd.concat(*history, dim=0).mean().asscalar():.3f}, mAP {score:.3f}")

    net.export(args.out)
    write_meta(args.out, net.classes, net.preprocess)
    print(f"Try it: gluonlike detect --model {args.out} IMAGE")


if __name__ == "__main__":
    main()
