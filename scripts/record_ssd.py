"""Record what GluonCV's SSD, targets, loss and metric give for seeded inputs. Nothing is downloaded.

Run it with a Python that has MXNet 1.9.1 and GluonCV: python -m scripts.record_ssd
"""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

import gluoncv
import mxnet as mx
import numpy as np

# GluonCV installs a package called `tests`, which hides this repository's.
sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "model_zoo" / "detection"))
import portable


def network() -> dict[str, Any]:
    net = gluoncv.model_zoo.get_model("ssd_512_resnet50_v1_voc", pretrained=False, pretrained_base=False)
    net.initialize()
    images = mx.nd.array(portable.images())
    net(images)
    parameters = net._collect_params_with_prefix()
    for key, parameter in parameters.items():
        if not key.endswith("anchors"):
            parameter.set_data(mx.nd.array(portable.weights(key, parameter.shape)))
    shapes = json.dumps({key: parameter.shape for key, parameter in parameters.items()})
    detections = mx.nd.concat(*net(images), dim=2)
    with mx.autograd.train_mode():
        anchors = net(images)[2]
    return {"shapes": shapes.encode(), "detections": detections.asnumpy(), "anchors": anchors.asnumpy()}


def training(anchors: np.ndarray) -> dict[str, Any]:
    generator = importlib.import_module("gluoncv.model_zoo.ssd.target").SSDTargetGenerator
    targets = [
        generator(negative_mining_ratio=-1)(mx.nd.array(anchors), None, rows[:, :, :4], rows[:, :, 4:])
        for rows in (mx.nd.array(each[None, each[:, 4] >= 0]) for each in portable.labels())
    ]
    classes, offsets = (mx.nd.concat(*(each[part] for each in targets), dim=0) for part in (0, 1))
    logits = mx.nd.array(20 * portable.weights("logits", (*classes.shape, 21)))
    predicted = mx.nd.array(20 * portable.weights("offsets", offsets.shape))
    (loss,), _, _ = gluoncv.loss.SSDMultiBoxLoss()(logits, predicted, classes, offsets)
    return {"classes": classes.asnumpy(), "offsets": offsets.asnumpy(), "loss": loss.asnumpy()}


def metrics() -> dict[str, Any]:
    labels, (ids, scores, boxes) = portable.scenes()
    values = {}
    for name in "VOCMApMetric", "VOC07MApMetric":
        metric = getattr(gluoncv.utils.metrics, name)()
        metric.update(boxes, ids, scores, labels[..., :4], labels[..., 4:5], labels[..., 5:])
        values[name] = metric.get()[1]
    return values


if __name__ == "__main__":
    recorded = network()
    np.savez_compressed(portable.RECORDING, **recorded, **training(recorded["anchors"]), **metrics())
