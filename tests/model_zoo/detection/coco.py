"""Scoring a detector on the test data's `coco-128`."""

import numpy as np

from gluonlike import image, nd
from gluonlike.model_zoo import detection

IDS = np.flatnonzero([not name.startswith("unused") for name in detection.COCO_CLASSES])
"""The model's number for each of the 80 classes in the label files."""


def coco_model(real_data):
    """The hybridized COCO model with Google's weights."""
    net = detection.ssd_300_mobilenet0_75_coco()
    detection.load_weights(net, real_data / "ssd" / "detect.tflite")
    net.hybridize()
    return net


def coco_batches(real_data, preprocess, batch_size=8):
    """Pairs of preprocessed images and padded labels in their pixels."""
    paths = sorted((real_data / "coco-128").glob("*.jpg"))
    for start in range(0, len(paths), batch_size):
        batch = paths[start : start + batch_size]
        objects = [_objects(path.with_suffix(".txt"), preprocess.size) for path in batch]
        labels = np.full((len(batch), max(map(len, objects)), 5), -1.0)
        for padded, rows in zip(labels, objects, strict=True):
            padded[: len(rows)] = rows
        yield nd.stack(*(preprocess(image.imread(path)) for path in batch)), labels


def coco_map(real_data, net, preprocess):
    """The mAP at IoU 0.5 of anything that predicts as the COCO model does, such as a quantized copy."""
    metric = detection.MeanAveragePrecision()
    for images, labels in coco_batches(real_data, preprocess):
        metric.update(labels, net(images))
    return metric.get()[1]


def _objects(path, side):
    rows = np.array(path.read_text().split(), float).reshape(-1, 5)
    middles, sizes = rows[:, 1:3] * side, rows[:, 3:] * side
    return np.column_stack([middles - sizes / 2, middles + sizes / 2, IDS[rows[:, 0].astype(int)]])
