import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from gluonlike import autograd, nd, nn
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo import vision


def test_names_may_be_in_any_case():
    assert isinstance(vision.get_model("AlexNet"), vision.AlexNet)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("resnet50", "closest are .*resnet50_v1"),
        ("inception_v3", "closest are inceptionv3"),
        ("bert", "models are alexnet, .*vgg19_bn"),
        (None, "models are alexnet"),
    ],
)
def test_an_unknown_name_gets_advice(name, advice):
    with pytest.raises(ArgumentError, match=f"no model {name!r}. The {advice}"):
        vision.get_model(name)


def test_every_model_refuses_an_unknown_option():
    for name in vision.get_model_list():
        with pytest.raises(TypeError, match="use_se"):
            vision.get_model(name, use_se=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (partial(vision.get_resnet, 3, 18), "version to be one of 1, 2, but got 3"),
        (partial(vision.get_resnet, 1, 19), "num_layers to be one of 18, 34, 50, 101, 152, but got 19"),
        (partial(vision.get_vgg, [11]), r"num_layers to be one of 11, 13, 16, 19, but got \[11\]"),
        (partial(vision.densenet.get_densenet, 1), "num_layers to be one of 121"),
        (partial(vision.SqueezeNet, 1.1), "version to be one of '1.0', '1.1', but got 1.1"),
        (partial(vision.VGG, [1, 1], [8]), "layers and filters of the same length"),
        (partial(vision.ResNetV2, vision.BasicBlockV2, [1, 1], [8, 8]), "each of the 2 stages"),
        (partial(vision.ResNetV1b, vision.BasicBlockV1b, [1, 1]), "four stages"),
    ],
)
def test_impossible_designs_are_refused(make, message):
    with pytest.raises(ArgumentError, match=message):
        make()


def test_a_normalized_vgg_warns_that_it_stays_normalized():
    with pytest.warns(UserWarning, match="Use vgg11"):
        net = vision.vgg11_bn(batch_norm=False)
    assert isinstance(net.features[1], nn.BatchNorm)


def test_the_auxiliary_classifier_scores_the_middle_grid():
    head = vision.inception.make_aux(7)
    head.initialize()
    assert head(nd.ones((2, 4, 17, 17))).shape == (2, 7)


@pytest.mark.parametrize("block", [vision.BasicBlockV1b, vision.BottleneckV1b])
def test_last_gamma_makes_a_new_block_pass_on_its_shortcut(block):
    layer = vision.ResNetV1b(block, [2, 1, 1, 1], last_gamma=True).layer1[1]
    layer.initialize()
    x = np.random.default_rng(0).normal(size=(1, 64 * block.expansion, 3, 3)).astype("float32")
    np.testing.assert_array_equal(layer(nd.array(x)).asnumpy(), np.maximum(x, 0))


@pytest.mark.parametrize("frozen", [False, True])
def test_use_global_stats_freezes_every_running_mean(frozen):
    net = vision.ResNetV1b(vision.BasicBlockV1b, [1, 1, 1, 1], deep_stem=True, use_global_stats=frozen)
    net.initialize()
    with autograd.record():
        net(nd.array(np.random.default_rng(0).normal(size=(2, 3, 16, 16))))
    means = net.collect_params(".*running_mean").values()
    assert {bool(mean.data().asnumpy().any()) for mean in means} == {not frozen}


def test_norm_layer_makes_every_normalization_and_its_options_stay_unchanged():
    class Custom(nn.BatchNorm):
        pass

    options, blocks = {"momentum": 0.5}, []
    net = vision.resnet50_v1b(norm_layer=Custom, norm_kwargs=options, use_global_stats=True, last_gamma=True)
    net.apply(blocks.append)
    assert [type(block) for block in blocks if isinstance(block, nn.BatchNorm)] == [Custom] * 53
    assert options == {"momentum": 0.5}


def test_a_v1b_model_takes_a_prefix():
    assert vision.resnet18_v1b(prefix="mine_").conv1.weight.name == "mine_conv0_weight"


def test_importing_the_alexnet_module_by_mxnets_path_leaves_the_function_in_place():
    program = (
        "import sys, gluonlike as mx\n"
        "assert 'gluonlike.model_zoo.vision' not in sys.modules\n"
        "from gluonlike.gluon.model_zoo.vision.alexnet import AlexNet\n"
        "assert isinstance(mx.gluon.model_zoo.vision.alexnet(), AlexNet)\n"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
