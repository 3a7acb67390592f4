import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd
from gluonlike.model_zoo import detection


def train_and_detect(ctx, options):
    """The losses and a gradient for one batch, then the best score in an image."""
    images, labels = (nd.array(each, ctx) for each in detection.generate_shapes(2, side=16))
    net = detection.small_ssd(detection.SHAPE_CLASSES, 16, post_nms=1, **options)
    net.initialize("zeros", ctx)
    net(images)
    random = np.random.default_rng(0)
    for weight in net.collect_params(".*weight").values():
        weight.set_data(nd.array(random.normal(0, 0.1, weight.shape)))
    net.hybridize()
    with autograd.record():
        logits, offsets, anchors = net(images)
        targets = detection.AnchorMatcher()(anchors, labels)
        losses = detection.MultiBoxLoss(scoring=net.scoring)(logits, offsets, *targets)
    losses.backward()
    (best,) = detection.detect(net, random.integers(256, size=(16, 16, 3), dtype="uint8"), 0, ctx)
    return losses.asnumpy(), net.class_predictors[0].predictor.bias.grad().asnumpy(), best.score, best.box


@pytest.mark.parametrize("options", [{}, {"scoring": "sigmoid", "best_class_only": True, "fixed_size": 16}])
def test_ssd_trains_and_detects_as_on_the_cpu(gpu, options):
    for actual, expected in zip(
        train_and_detect(gpu, options), train_and_detect(mx.cpu(), options), strict=True
    ):
        np.testing.assert_allclose(actual, expected, rtol=1e-2, atol=1e-3)
