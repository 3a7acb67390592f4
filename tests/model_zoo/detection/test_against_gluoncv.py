"""Expected values come from scripts/record_ssd.py."""

import json

import numpy as np
import pytest

from gluonlike import autograd, model_zoo, nd
from gluonlike.errors import DownloadError
from gluonlike.model_zoo import detection
from tests.data.conftest import loopback_only as loopback_only
from tests.data.conftest import server as server
from tests.model_zoo.detection import portable

NAME = "ssd_512_resnet50_v1_voc"

with np.load(portable.RECORDING) as file:
    RECORDED = dict(file)


def test_the_voc_model_has_gluoncvs_keys_anchors_and_detections(tmp_path):
    net, shapes = model_zoo.get_model(NAME), json.loads(RECORDED["shapes"].item())
    arrays = {key: nd.array(portable.weights(key, shape)) for key, shape in shapes.items()}
    for level, grid in enumerate(net.anchor_generators):
        assert list(grid.anchors.shape) == shapes[f"anchor_generators.{level}.anchors"]
        arrays[f"anchor_generators.{level}.anchors"] = grid.anchors.value
    nd.save(tmp_path / "gluoncv.params", arrays)
    net.load_parameters(tmp_path / "gluoncv.params")
    (tmp_path / "gluoncv.params").unlink()  # 120 MB.
    images = nd.array(portable.images())
    rows = nd.concat(*net(images), dim=2).asnumpy()
    np.testing.assert_allclose(rows[..., :2], RECORDED["detections"][..., :2], atol=1e-5)
    np.testing.assert_allclose(rows[..., 2:], RECORDED["detections"][..., 2:], atol=1e-2)
    with autograd.train_mode():
        np.testing.assert_allclose(net(images)[2].asnumpy(), RECORDED["anchors"], rtol=1e-6)


def test_the_voc_weights_are_sought_in_mxnets_store(server, monkeypatch, tmp_path):
    monkeypatch.setenv("MXNET_GLUON_REPO", server.url)
    with pytest.raises(DownloadError):
        model_zoo.get_model(NAME, pretrained=True, root=tmp_path)
    assert server.requests == [f"gluon/models/{NAME}-9c8b225a.zip"]


@pytest.mark.parametrize("hybridized", [False, True])
def test_targets_and_loss_are_gluoncvs(hybridized):
    matcher, loss = detection.AnchorMatcher(), detection.MultiBoxLoss()
    matcher.hybridize(hybridized)
    loss.hybridize(hybridized)
    classes, offsets = matcher(nd.array(RECORDED["anchors"]), nd.array(portable.labels()))
    np.testing.assert_array_equal(classes.asnumpy(), RECORDED["classes"])
    np.testing.assert_allclose(offsets.asnumpy(), RECORDED["offsets"], atol=1e-5)
    logits = nd.array(20 * portable.weights("logits", (*classes.shape, 21)))
    predicted = nd.array(20 * portable.weights("offsets", offsets.shape))
    # GluonCV's loss is already divided by the size of the batch.
    actual = loss(logits, predicted, classes, offsets).asnumpy() / len(classes)
    np.testing.assert_allclose(actual, RECORDED["loss"], rtol=1e-5)


@pytest.mark.parametrize(("name", "eleven_points"), [("VOCMApMetric", False), ("VOC07MApMetric", True)])
def test_the_metric_is_gluoncvs(name, eleven_points):
    metric = detection.MeanAveragePrecision(eleven_points=eleven_points, inclusive=True)
    metric.update(*portable.scenes())
    assert metric.get() == ("mAP", pytest.approx(RECORDED[name]))
