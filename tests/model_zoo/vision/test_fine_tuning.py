import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn, sym
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo import vision
from tests.model_zoo.vision import portable

FAMILIES = ["alexnet", "densenet121", "inceptionv3", "mobilenet0.25", "mobilenetv2_0.25"]
FAMILIES += ["resnet18_v1", "resnet18_v2", "resnet18_v1b", "squeezenet1.1", "vgg11"]
NAMES = ["ant", "bee", "fly"]
IMAGES = portable.images(32)


def small_v1b(**options):
    return vision.ResNetV1b(vision.BasicBlockV1b, [1] * 4, **options)


def ready(net, **options):
    mx.random.seed(0)
    net.initialize(mx.init.Xavier(), **options)
    return net


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_becomes_the_model_that_those_classes_would_give(name):
    def shapes(net):
        side = portable.usual_size(name)
        graph = net(sym.var("data"))
        return list(net._collect_params_with_prefix()), graph.infer_shape(data=(2, 3, side, side))

    net = vision.get_model(name)
    net.reset_class(NAMES)
    keys, inferred = shapes(net)
    assert (keys, inferred) == shapes(vision.get_model(name, classes=3))
    assert (inferred[1], net.classes) == ([(2, 3)], NAMES)


@pytest.mark.parametrize("make", [small_v1b, vision.mobilenet_v2_0_25], ids=["dense", "convolutional"])
def test_a_new_head_learns_on_frozen_features(make):
    net, images, labels = ready(make()), nd.array(IMAGES), nd.array([2, 0])
    net.hybridize()
    assert net(images).shape == (2, 1000)
    net.reset_class(NAMES)
    net.features.collect_params().setattr("grad_req", "null")
    frozen = {each: each.data().asnumpy() for each in net.features.collect_params(".*weight").values()}
    trainer = mx.Trainer(net.collect_params(), "adam", {"learning_rate": 0.01})
    for _ in range(5):
        with autograd.record():
            loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()(net(images), labels)
        loss.backward()
        trainer.step(2)
    assert loss.max().asscalar() < 0.1
    assert frozen
    assert all(np.array_equal(each.data().asnumpy(), values) for each, values in frozen.items())


def test_the_new_head_has_the_old_ones_devices_and_type():
    net = ready(small_v1b(), ctx=[mx.cpu(1), mx.cpu(2)])
    net.cast("float64")
    net.reset_class(NAMES)
    assert (net.fc.bias.list_ctx(), net.fc.bias.data(mx.cpu(2)).dtype) == ([mx.cpu(1), mx.cpu(2)], np.float64)


@pytest.mark.parametrize("classes", [3, "ant", []])
def test_classes_are_a_list_of_names(classes):
    with pytest.raises(ArgumentError, match="ResNetV1b expects classes to be a list"):
        small_v1b().reset_class(classes)


@pytest.mark.parametrize(
    ("make", "head"), [(small_v1b, "fc"), (small_v1b, "output"), (vision.alexnet, "output")]
)
def test_names_do_not_outlive_a_head_of_another_size(make, head):
    net = make()
    net.reset_class(NAMES)
    setattr(net, head, nn.Dense(3))
    assert net.classes == NAMES
    setattr(net, head, nn.Dense(2))
    assert not hasattr(net, "classes")


def test_v1b_takes_a_head_as_output_and_keeps_gluoncvs_keys():
    net = ready(small_v1b())
    keys = list(net._collect_params_with_prefix())
    with net.name_scope():
        net.output = nn.Dense(10)
    net.output.initialize()
    assert net(nd.array(IMAGES)).shape == (2, 10)
    assert list(net._collect_params_with_prefix()) == keys


def test_v1b_takes_only_the_features_of_its_kind():
    first, second, images = ready(small_v1b()), small_v1b(classes=10, final_drop=0.5), nd.array(IMAGES)
    second.features = first.features
    second.output.initialize()
    np.testing.assert_allclose(
        second(images).asnumpy(), second.fc(first.features(images)).asnumpy(), rtol=1e-5
    )
    with pytest.raises(ArgumentError, match="only the features of another ResNetV1b"):
        second.features = vision.resnet18_v1().features


def test_a_block_that_calls_v1bs_features_is_traced_once():
    class Embedding(nn.HybridBlock):
        def __init__(self, net):
            super().__init__()
            self.net = net

        def hybrid_forward(self, F, x):
            return self.net.output(self.net.features(x))

    block, images = Embedding(ready(small_v1b())), nd.array(IMAGES)
    expected = block.net(images).asnumpy()
    block.hybridize()
    for _ in range(3):
        np.testing.assert_allclose(block(images).asnumpy(), expected, rtol=1e-3, atol=1e-6)
    assert block.trace_reasons() == []
