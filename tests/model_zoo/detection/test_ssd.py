import math

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.model_zoo import detection, vision
from gluonlike.model_zoo.detection import SSD, AnchorGrid, Detection
from gluonlike.model_zoo.pretrained import Preprocessing, load_exported, write_meta


def two_anchors(**options):
    """A network whose only position has anchors of 20 and 18 pixels, with chances and offsets set by hand."""
    net = SSD(nn.GlobalAvgPool2D(), [AnchorGrid(16, [(20, 20), (18, 18)])], ["cat", "dog"], **options)
    net.initialize("zeros")
    net(nd.zeros((1, 3, 16, 16)))
    net.class_predictors[0].predictor.bias.set_data(nd.log(nd.array([0.1, 0.6, 0.3, 0.495, 0.5, 0.005])))
    net.box_predictors[0].predictor.bias.set_data(nd.array([1, 0, 0, 5 * math.log(0.9), 0, 0, 0, 0]))
    return net


FIRST, SECOND = [0, -1, 20, 17], [-1, -1, 17, 17]


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[0, 0.6, *FIRST], [1, 0.3, *FIRST], [-1] * 6, [-1] * 6]),
        ({"nms_thresh": 0.9, "post_nms": 3}, [[0, 0.6, *FIRST], [0, 0.5, *SECOND], [1, 0.3, *FIRST]]),
        ({"nms_topk": 2, "post_nms": 2}, [[0, 0.6, *FIRST], [-1] * 6]),
        ({"best_class_only": True, "post_nms": -1}, [[0, 0.6, *FIRST], [-1] * 6]),
        ({"scoring": "sigmoid", "post_nms": 1}, [[0, 0.6 / 1.6, *FIRST]]),
        ({"fixed_size": 16, "post_nms": 1}, [[0, 0.6, 0, 0, 16, 16]]),
        ({"fixed_size": 16, "best_class_only": True, "post_nms": 1}, [[0, 0.6, 0, 0, 16, 16]]),
    ],
)
def test_predictions_are_decoded_and_suppressed(options, expected, hybridized):
    net = two_anchors(**options)
    net.hybridize(hybridized)
    rows = nd.concat(*net(nd.zeros((2, 3, 16, 16))), dim=2)
    np.testing.assert_allclose(rows.asnumpy(), [expected] * 2, atol=1e-5)


def test_a_hybridized_network_follows_set_nms_and_reset_class():
    net, images = two_anchors(), nd.zeros((1, 3, 16, 16))
    net.hybridize()
    net(images)
    net.set_nms(0.9, post_nms=3)
    assert net(images)[0].asnumpy().ravel().tolist() == [0, 0, 1]
    net.reset_class(["ant", "bee", "fly"])
    net.class_predictors.initialize("zeros")
    assert net(images)[1].asnumpy().ravel().tolist() == [0.25] * 3


@pytest.mark.parametrize("best_class_only", [False, True])
def test_one_exported_graph_serves_every_batch_and_image_size(tmp_path, best_class_only):
    mx.random.seed(0)
    net = detection.small_ssd(["a", "b"], best_class_only=best_class_only)
    net.initialize(mx.init.Xavier())
    net.hybridize()
    net(nd.zeros((1, 3, 16, 16)))
    graph, parameters = net.export(tmp_path / "ssd")  # It would warn if a shape had been read.
    images = nd.random.uniform(shape=(2, 3, 24, 40))
    for actual, expected in zip(
        nn.SymbolBlock.imports(graph, "data", parameters)(images), net(images), strict=True
    ):
        np.testing.assert_allclose(actual.asnumpy(), expected.asnumpy(), atol=1e-4)
    assert net.trace_reasons() == []


def test_a_classifier_of_the_zoo_can_be_the_backbone():
    layers = vision.mobilenet0_25().features
    features = detection.FeatureMaps(layers[:9], layers[9:15])
    net = SSD(features, detection.anchor_grids([2, 4], [4, 9, 16], [[], [4]]), ["a"])
    net.initialize()
    with autograd.train_mode():
        logits, offsets, anchors = net(nd.zeros((3, 3, 4, 8)))
    assert (logits.shape, offsets.shape) == ((3, 22, 2), (3, 22, 4))
    assert anchors[0, :3].asnumpy().tolist() == [[1, 1, 4, 4], [1, 1, 6, 6], [3, 1, 4, 4]]
    assert anchors[0, -3:].asnumpy().tolist() == [[6, 2, 9, 9], [6, 2, 12, 12], [6, 2, 18, 4.5]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: detection.small_ssd(20), "list of one name or more, but got 20"),
        (lambda: detection.small_ssd("cat"), "list of one name or more"),
        (lambda: detection.small_ssd(["a"], kernel_size=2), "odd kernel_size"),
        (lambda: detection.small_ssd(["a"], nms_thresh=45), "from 0 to 1"),
        (lambda: detection.small_ssd(["a"], nms_topk=0), "nms_topk must be positive"),
        (lambda: detection.anchor_grids([8], [16], [[2]]), "one size more"),
        (lambda: detection.anchor_grids([8], [16, 32], [[0]]), "must be positive"),
        (lambda: AnchorGrid(8, [16, 32]), "pairs of a positive width and height"),
    ],
)
def test_bad_options_are_explained(make, message):
    with pytest.raises(ArgumentError, match=message):
        make()


def test_each_feature_map_needs_its_anchors():
    net = SSD(nn.Identity(), [AnchorGrid(1, [(2, 2)]), AnchorGrid(2, [(4, 4)])], ["a"])
    net.initialize()
    with pytest.raises(ShapeError, match="anchors for 2 feature maps, but its features give 1"):
        net(nd.zeros((1, 3, 4, 4)))


@pytest.mark.parametrize(("short_side", "box"), [(None, (0, 0, 160, 64)), (32, (64, 14, 104, 50))])
def test_detect_gives_boxes_in_the_images_own_pixels(short_side, box):
    net = two_anchors()
    net.preprocess = Preprocessing(16, short_side)
    found = detection.detect(net, np.zeros((64, 160, 3), "uint8"))
    assert found == [("cat", 0, pytest.approx(0.6), pytest.approx(box, abs=1e-4))]


def test_drawing_outlines_the_box_on_a_copy():
    image = np.zeros((100, 200, 3), "uint8")
    picture = detection.draw_detections(image, [Detection("<猫>\n{0}", 3, 0.9, (20, 40, 120, 90))])
    is_drawn = picture.any(2)
    assert is_drawn[90, 20:121].all()
    assert is_drawn[40:91, 120].all()
    assert is_drawn[30:40, 20:40].any()
    assert not is_drawn[42:90, 21:120].any()
    assert not image.any()
    with pytest.raises(DTypeError, match="uint8"):
        detection.draw_detections(image / 255, [])


def crowd(chance, **options):
    """625 small boxes that do not touch, each a cat with this chance."""
    net = SSD(nn.AvgPool2D(4), [AnchorGrid(4, [(2, 2)])], ["cat"], **options)
    net.initialize("zeros")
    net(nd.zeros((1, 3, 100, 100)))
    net.class_predictors[0].predictor.bias.set_data(nd.log(nd.array([1 - chance, chance])))
    net.preprocess = Preprocessing(100)
    return net


BLACK = np.zeros((100, 100, 3), np.uint8)


@pytest.mark.parametrize("form", ["eager", "hybridized", "exported"])
@pytest.mark.parametrize("best_class_only", [False, True])
@pytest.mark.parametrize(("chance", "threshold"), [(0.9, 0.5), (0.5, 0.5), (0.005, 0.001), (0.005, 0)])
def test_detect_gives_every_box_above_the_threshold(tmp_path, form, best_class_only, chance, threshold):
    net = crowd(chance, best_class_only=best_class_only)
    net.hybridize(form != "eager")
    if form == "exported":
        net(nd.zeros((1, 3, 100, 100)))
        net.export(tmp_path / "crowd")
        write_meta(tmp_path / "crowd", net.classes, net.preprocess)
        net = load_exported(tmp_path / "crowd")
    assert len({found.box for found in detection.detect(net, BLACK, threshold)}) == 625
    assert detection.detect(net, BLACK, 0.95) == []
    assert net(nd.zeros((1, 3, 100, 100)))[0].shape == (1, 100, 1)


def test_detect_keeps_the_counts_that_were_chosen():
    net = crowd(0.9, post_nms=100)
    assert len(detection.detect(net, BLACK)) == 100
    net.set_nms(nms_topk=7)
    assert len(detection.detect(net, BLACK)) == 7
    net.set_nms(nms_thresh=0.3)
    assert len(detection.detect(net, BLACK)) == 625
