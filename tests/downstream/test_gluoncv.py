"""One model of each GluonCV family, with random weights, and GluonCV's own targets and losses."""

from functools import partial

import gluoncv
import mxnet as mx
import numpy as np
import pytest
from gluoncv import loss as losses
from gluoncv import model_zoo as zoo
from gluoncv.data import batchify
from gluoncv.data.tracking_data.track import AnchorTarget
from gluoncv.data.transforms.presets import rcnn, simple_pose, ssd, yolo
from gluoncv.data.transforms.presets.alpha_pose import AlphaPoseDefaultTrainTransform
from gluoncv.model_zoo.action_recognition.actionrec_resnetv1b import ActionRecResNetV1b
from gluoncv.model_zoo.alpha_pose.fast_pose import get_alphapose
from gluoncv.model_zoo.center_net.target_generator import CenterNetTargetGenerator
from gluoncv.model_zoo.danet import DANet
from gluoncv.model_zoo.fastscnn import FastSCNN
from gluoncv.model_zoo.icnet import ICNet
from gluoncv.model_zoo.monodepthv2 import layers as depth_layers
from gluoncv.model_zoo.rcnn.faster_rcnn.data_parallel import ForwardBackwardTask as FasterRcnnStep
from gluoncv.model_zoo.rcnn.mask_rcnn.data_parallel import ForwardBackwardTask as MaskRcnnStep
from gluoncv.model_zoo.siamrpn.siamrpn_tracker import SiamRPNTracker
from gluoncv.model_zoo.smot.presets import ssd_300_mobilenet0_25_voc as tracking_ssd
from gluoncv.nn.feature import FPNFeatureExpander
from mxnet import gluon, nd

from tests.downstream.life_cycle import (
    Task,
    assert_close,
    check_life_cycle,
    integers,
    normal,
    numbers,
    recorded,
    seed,
)

CLASSES = ["cat", "dog", "bird"]
OBJECTS = np.array([[8, 10, 60, 70, 0], [40, 30, 90, 88, 2]], np.float32)
"""Corners and class, in a photo of 96 by 96."""


def photo(size=96):
    return nd.array(np.random.randint(0, 256, (size, size, 3)), dtype="uint8")


def build(model, **options):
    return model(**options) if callable(model) else zoo.get_model(model, **options)


def initialized(net):
    net.initialize(mx.init.Xavier())
    return net


def unshared(batch):
    """The first shard of each part, out of the shared memory in which batchify puts it."""
    return [(part[0] if isinstance(part, list | tuple) else part).as_in_context(mx.cpu()) for part in batch]


def stacked(samples):
    return unshared(batchify.Stack()(list(column)) for column in zip(*samples, strict=True))


def classifier(model, *shape, **options):
    net = initialized(build(model, **options))
    images, labels, loss = normal(*shape), integers(3, shape[0]), gluon.loss.SoftmaxCrossEntropyLoss()

    def compute_loss():
        scores = net(images)
        return sum(loss(each, labels) for each in (scores if isinstance(scores, list | tuple) else [scores]))

    return Task(net, [images], recorded(compute_loss))


def video(model, *shape):
    return classifier(model, *shape, nclass=3, pretrained_base=False)


def single_shot():
    net = zoo.get_model("ssd_300_mobilenet0.25_voc", pretrained_base=False)
    net.collect_params(".*weight").initialize(mx.init.Xavier())
    net.initialize()
    with mx.autograd.train_mode():
        anchors = net(nd.zeros((1, 3, 128, 128)))[2]
    transform = ssd.SSDDefaultTrainTransform(128, 128, anchors)
    images, *targets = stacked(transform(photo(), OBJECTS) for _ in range(2))
    loss = losses.SSDMultiBoxLoss()
    return Task(net, [images], recorded(lambda: loss(*net(images)[:2], *targets)[0][0]))


def yolo3():
    net = initialized(zoo.get_model("yolo3_mobilenet0.25_voc", pretrained_base=False))
    transform = yolo.YOLO3DefaultTrainTransform(192, 192, net)
    join = batchify.Tuple(*[batchify.Stack()] * 6, batchify.Pad(pad_val=-1))
    images, *targets, boxes = unshared(join([transform(photo(), OBJECTS) for _ in range(2)]))
    images += normal(*images.shape)  # Over a flat border, one rounding would switch a ReLU at every pixel.
    return Task(net, [images], recorded(lambda: sum(net(images, boxes, *targets))))


def centernet(name):
    net = initialized(zoo.get_model(name, pretrained_base=False))
    # The preset transform calls int() on a row of one number, which NumPy refuses since 2.4.
    generate, images = CenterNetTargetGenerator(len(net.classes), 16, 16), normal(2, 3, 64, 64)
    heatmap, *targets = stacked(generate(OBJECTS[:, :4] / shrink, OBJECTS[:, 4]) for shrink in (6, 8))
    focal, l1 = losses.HeatmapFocalLoss(from_logits=True), losses.MaskedL1Loss()

    def compute_loss():
        heat, sizes, offsets = net(images)
        return focal(heat, heatmap) + l1(sizes, *targets[:2]) + l1(offsets, *targets[2:])

    return Task(net, [images], recorded(compute_loss))


FEW_REGIONS = {
    "classes": CLASSES,
    "short": 96,
    "max_size": 96,
    "rpn_channel": 16,
    "scales": (1, 2, 3, 4, 5),
    "alloc_size": (32, 32),
    "rpn_train_pre_nms": 100,
    "rpn_train_post_nms": 30,
    "rpn_test_pre_nms": 50,
    "rpn_test_post_nms": 10,
    "rpn_min_size": 1,
    "num_sample": 16,
    "clip": 4.14,
    "post_nms": 10,
}


def region_losses():
    huber = gluon.loss.HuberLoss
    return gluon.loss.SigmoidBCELoss(), huber(1 / 9), gluon.loss.SoftmaxCrossEntropyLoss(), huber(1)


def faster_rcnn():
    base, features, top = (
        zoo.resnet18_v1b(use_global_stats=True),
        *(gluon.nn.HybridSequential() for _ in "12"),
    )
    features.add(base.conv1, base.bn1, base.relu, base.maxpool, base.layer1, base.layer2, base.layer3)
    top.add(base.layer4)
    net = initialized(zoo.FasterRCNN(features, top, roi_size=(4, 4), **FEW_REGIONS))
    transform = rcnn.FasterRCNNDefaultTrainTransform(96, 96, net, ashape=net.ashape)
    batch = unshared(batchify.FasterRCNNTrainBatchify(net)([transform(photo(), OBJECTS)]))
    step = FasterRcnnStep(net, None, *region_losses(), mix_ratio=1, amp_enabled=False)
    return Task(net, batch[:1], lambda: region_total(step.forward_backward(batch)))


def mask_rcnn():
    stages = [f"layers{stage}_relu3_fwd" for stage in (1, 2, 3, 4)]
    pyramid = FPNFeatureExpander(zoo.resnet18_v1b(use_global_stats=True), stages, [16] * 4, use_p6=True)
    levels = {"min_stage": 2, "max_stage": 6, "strides": (4, 8, 16, 32, 64), "roi_size": (4, 4)}
    heads = {"box_features": gluon.nn.Dense(16, "relu"), "mask_channels": 8, "target_roi_scale": 2}
    net = initialized(zoo.MaskRCNN(pyramid, None, rcnn_max_dets=10, **levels, **heads, **FEW_REGIONS))
    assert net.target_generator  # It adds constants on first use. Without them, no trained file would load.
    triangles = [[np.array([[x0, y0], [x1, y0], [x0, y1]])] for x0, y0, x1, y1, _ in OBJECTS]
    transform = rcnn.MaskRCNNDefaultTrainTransform(96, 96, net, ashape=net.ashape, multi_stage=True)
    batch = unshared(batchify.MaskRCNNTrainBatchify(net)([transform(photo(), OBJECTS, triangles)]))
    step = MaskRcnnStep(net, None, *region_losses(), gluon.loss.SigmoidBCELoss(), amp_enabled=False)
    return Task(net, batch[:1], lambda: region_total(step.forward_backward(batch)))


def region_total(results):
    """A step returns its losses, and then lists for the metrics."""
    return sum(each for each in results if isinstance(each, nd.NDArray))


def segmenter(model, loss=None, size=48):
    net = initialized(model())
    images, labels = normal(2, 3, size, size), integers(4, 2, size, size) - 1  # -1 is ignored.
    loss = loss or losses.MixSoftmaxCrossEntropyLoss(aux=True)
    return Task(net, [images], recorded(lambda: loss(*net(images), labels)))


def on_resnet(model, size=48, **options):
    return lambda: model(3, "resnet50", pretrained_base=False, crop_size=size, **options)


def hrnet_segmenter():
    net = initialized(zoo.get_model("hrnet_w18_small_v1_s"))
    images, labels, loss = normal(2, 3, 64, 64), integers(3, 2, 16, 16), losses.SoftmaxCrossEntropyLoss()
    return Task(net, [images], recorded(lambda: loss(net(images), labels)))


def pose(model, preset):
    net = initialized(build(model, pretrained_base=False))
    joints = np.stack([np.random.uniform(30, 60, (17, 3)), np.ones((17, 3))], axis=-1).astype(np.float32)
    transform = preset(17, [[1, 2]], image_size=(64, 64), heatmap_size=(16, 16))
    person = {"bbox": (10, 10, 80, 80), "joints_3d": joints, "width": 96, "height": 96}
    images, heatmaps, weights = stacked(transform(photo(), person, "")[:3] for _ in range(2))
    return Task(net, [images], recorded(lambda: gluon.loss.L2Loss()(net(images), heatmaps, weights)))


def steady_alpha_pose(**options):
    """Statistics of two images would make its 101 layers chaotic."""
    return get_alphapose("resnet101_v1b", "coco", 17, norm_kwargs={"use_global_stats": True}, **options)


class DepthAndPose(gluon.Block):
    """Monodepth2's two networks."""

    def __init__(self):
        super().__init__()
        self.depth = zoo.get_model("monodepth2_resnet18_kitti_mono_640x192", pretrained_base=False)
        self.pose = zoo.get_model("monodepth2_resnet18_posenet_kitti_mono_640x192", pretrained_base=False)

    def forward(self, frame, following):
        return self.depth(frame), self.pose(nd.concat(frame, following))


def monodepth():
    net = initialized(DepthAndPose())
    frame, following = (
        nd.sigmoid(nd.contrib.BilinearResize2D(normal(2, 3, 4, 4), height=64, width=64)) for _ in "12"
    )
    camera = np.array([[40, 0, 32, 0], [0, 40, 32, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]])[None].repeat(2, 0)
    lift, project = initialized(depth_layers.BackprojectDepth(2, 64, 64)), depth_layers.Project3D(2, 64, 64)

    def compute_loss():
        disparities, (angles, shifts) = net(frame, following)
        disparity = disparities[-1]
        points = lift(depth_layers.disp_to_depth(disparity, 0.1, 100)[1], nd.array(np.linalg.inv(camera)))
        motion = depth_layers.transformation_from_parameters(angles[:, 0], shifts[:, 0])
        warped = nd.BilinearSampler(following, project(points, nd.array(camera), motion))
        return depth_layers.SSIM()(warped, frame).mean() + depth_layers.get_smooth_loss(disparity, frame)

    return Task(net, [frame, following], recorded(compute_loss))


def siamrpn():
    net = initialized(zoo.get_model("siamrpn_alexnet_v2_otb15", bz=1, is_train=True))
    targets = AnchorTarget(8, (0.33, 0.5, 1, 2, 3), 255, 17)((95, 95, 160, 160), 17)
    classes, boxes, weights = (nd.array(each[None]) for each in targets[:3])
    chosen = [nd.array(np.flatnonzero(targets[0] == label)) for label in (1, 0)]
    images, loss = [normal(1, 3, 127, 127), normal(1, 3, 255, 255)], losses.SiamRPNLoss(1)
    return Task(net, images, recorded(lambda: sum(loss(*net(*images), classes, *chosen, boxes, weights))))


TASKS = {
    "resnet": partial(classifier, "cifar_resnet20_v2", 4, 3, 32, 32),
    "resnest": partial(classifier, "resnest14", 4, 3, 64, 64),
    "se_resnet": partial(classifier, "se_resnet18_v1", 4, 3, 64, 64),
    "mobilenetv3": partial(classifier, "mobilenetv3_small", 4, 3, 64, 64),
    "shufflenet": partial(classifier, "shufflenet_v2", 2, 3, 224, 224),
    "pruned_resnet": partial(classifier, "resnet18_v1b_0.89", 4, 3, 64, 64),
    "ssd": single_shot,
    "yolo": yolo3,
    "centernet": partial(centernet, "center_net_resnet18_v1b_voc"),
    "centernet_deformable": partial(centernet, "center_net_resnet18_v1b_dcnv2_voc"),
    "faster_rcnn": faster_rcnn,
    "mask_rcnn": mask_rcnn,
    "fcn": partial(segmenter, on_resnet(zoo.FCN)),
    "pspnet": partial(segmenter, on_resnet(zoo.PSPNet)),
    "deeplab": partial(segmenter, on_resnet(zoo.DeepLabV3)),
    "deeplab_plus": partial(segmenter, lambda: zoo.DeepLabV3Plus(3, pretrained_base=False, crop_size=48)),
    "icnet": partial(segmenter, on_resnet(ICNet, 96), losses.ICNetLoss(crop_size=96), 96),
    "danet": partial(segmenter, on_resnet(DANet), losses.SegmentationMultiLosses()),
    "fastscnn": partial(segmenter, lambda: FastSCNN(3, crop_size=64), size=64),
    "hrnet": hrnet_segmenter,
    "simple_pose": partial(pose, "simple_pose_resnet18_v1b", simple_pose.SimplePoseDefaultTrainTransform),
    "mobile_pose": partial(
        pose, "mobile_pose_mobilenetv3_small", simple_pose.SimplePoseDefaultTrainTransform
    ),
    "alpha_pose": partial(pose, steady_alpha_pose, AlphaPoseDefaultTrainTransform),
    "tsn": partial(video, partial(ActionRecResNetV1b, 18), 4, 3, 64, 64),
    "p3d": partial(video, "p3d_resnet50_kinetics400", 2, 3, 16, 96, 96),
    "r2plus1d": partial(video, "r2plus1d_resnet18_kinetics400", 2, 3, 8, 32, 32),
    "i3d_nonlocal": partial(video, "i3d_nl5_resnet50_v1_kinetics400", 2, 3, 8, 64, 64),
    "slowfast": partial(video, "slowfast_4x16_resnet50_kinetics400", 2, 3, 36, 32, 32),
    "monodepth": monodepth,
    "siamrpn": siamrpn,
}


@pytest.mark.parametrize("family", TASKS)
def test_life_cycle(family):
    check_life_cycle(TASKS[family], exports=family != "monodepth")


def test_the_siamese_tracker_follows_the_same_path_when_hybridized():
    seed()
    net, frames, paths = initialized(zoo.get_model("siamrpn_alexnet_v2_otb15")), [photo(), photo()], []
    for hybridized in (False, True):
        net.hybridize(hybridized)
        tracker = SiamRPNTracker(net)
        tracker.init(frames[0].asnumpy(), [30, 30, 20, 24], mx.cpu())
        paths.append([np.array(tracker.track(frame.asnumpy(), mx.cpu())["bbox"]) for frame in frames])
    assert_close(*paths, 1e-3)


def test_the_multiple_object_trackers_detector_is_the_same_when_hybridized():
    seed()
    net = initialized(tracking_ssd(pretrained_base=False))
    net.set_nms(nms_thresh=0)
    inputs = normal(1, 3, 128, 128), integers(50, 2, 3), nd.ones((2, 3)) / 3
    eager = numbers(net(*inputs))
    net.hybridize()
    assert_close(numbers(net(*inputs)), eager, 1e-3)


def test_export_block_adds_preprocessing():
    seed()
    net, pixels = initialized(zoo.get_model("cifar_resnet20_v1")), photo(32).astype("float32")[None]
    gluoncv.utils.export_block("model", net, data_shape=(32, 32, 3))
    imported = gluon.SymbolBlock.imports("model-symbol.json", ["data"], "model-0000.params")
    normalized = (pixels - nd.array([123.675, 116.28, 103.53])) / nd.array([58.395, 57.12, 57.375])
    assert_close(numbers(imported(pixels)), numbers(net(normalized.transpose((0, 3, 1, 2)))), 1e-4)
