import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo.detection import SSD, AnchorGrid

IMAGES = np.random.default_rng(0).normal(size=(2, 3, 4, 4))


def untrained(**options):
    return SSD(nn.AvgPool2D(2), [AnchorGrid(2, [(2, 2), (3, 1)])], ["ant", "bee", "fly"], **options)


def trained(ctx=None, **options):
    mx.random.seed(0)
    net = untrained(**options)
    net.initialize(mx.init.Normal(1), ctx)
    logits(net, ctx)
    bias = net.class_predictors[0].predictor.bias
    bias.set_data(nd.random.normal(shape=bias.shape))
    return net


def logits(net, ctx=None, dtype="float32"):
    with autograd.train_mode():
        return net(nd.array(IMAGES, ctx, dtype))[0].asnumpy()


@pytest.mark.parametrize(
    ("classes", "reuse", "columns"),
    [
        (["fly", "ant"], None, [0, 3, 1]),
        (["fly", "ant"], ["ant", "fly"], [0, 3, 1]),
        (["wasp", "gnat", "midge"], {"wasp": "bee", 1: "fly", "midge": 2}, [0, 2, 3, 3]),
    ],
)
def test_a_class_that_is_kept_has_the_logits_that_it_had(classes, reuse, columns):
    net = trained()
    net.hybridize()
    before = logits(net)
    net.reset_class(classes, reuse_weights=reuse)
    net.class_predictors.initialize("zeros")
    np.testing.assert_allclose(logits(net), before[..., columns], atol=1e-5)


@pytest.mark.parametrize("scoring", ["softmax", "sigmoid"])
def test_a_new_class_beside_a_kept_one_starts_at_one_percent(scoring):
    net = trained(scoring=scoring)
    net.reset_class(["ant", "bee"], reuse_weights=["bee"])
    background, new, _ = np.exp(logits(net)).transpose(2, 0, 1)
    np.testing.assert_allclose(new / (new + (background if scoring == "softmax" else 1)), 0.01, rtol=1e-4)


@pytest.mark.parametrize(("make", "reuse"), [(trained, []), (untrained, None)])
def test_without_reuse_the_initializer_decides(make, reuse):
    net = make()
    net.reset_class(["bee"], reuse)
    net.initialize("zeros")
    np.testing.assert_array_equal(logits(net), np.zeros((2, 8, 2), np.float32), strict=True)


def test_reused_weights_keep_their_device_and_type():
    net = trained(mx.cpu(1))
    net.cast("float64")
    before = logits(net, mx.cpu(1), "float64")
    net.reset_class(["bee"])
    np.testing.assert_allclose(
        logits(net, mx.cpu(1), "float64"), before[..., [0, 2]], atol=1e-12, strict=True
    )


@pytest.mark.parametrize(
    ("make", "reuse", "message"),
    [
        (trained, ["wasp"], "'wasp', which is not among the 3 old classes"),
        (trained, ["ant"], "'ant', which is not among the 2 new classes"),
        (trained, {"wasp": 3}, "3, which is not among the 3 old"),
        (trained, {-1: "bee"}, "-1, which is not among the 2 new"),
        (trained, "bee", "a list of names, or a dict"),
        (trained, True, "a list of names, or a dict"),
        (untrained, ["bee"], "no weights to reuse"),
    ],
)
def test_a_bad_choice_is_named_and_changes_nothing(make, reuse, message):
    net = make()
    heads = net.class_predictors
    with pytest.raises(ArgumentError, match=message):
        net.reset_class(["bee", "wasp"], reuse)
    assert (net.classes, net.class_predictors) == (["ant", "bee", "fly"], heads)
