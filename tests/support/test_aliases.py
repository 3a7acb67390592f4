import importlib
import subprocess
import sys

import pytest

import gluonlike as mx


@pytest.mark.parametrize(
    ("alias", "real"),
    [
        ("ndarray.random", "nd.random"),
        ("symbol.contrib", "sym.contrib"),
        ("gluon.nn.basic_layers", "nn.layers.basic"),
        ("initializer", "nn.initializer"),
    ],
)
def test_an_alias_is_the_module_itself(alias, real):
    module = importlib.import_module(f"gluonlike.{alias}")
    assert module is importlib.import_module(f"gluonlike.{real}")
    assert module.__spec__.name == f"gluonlike.{real}"


def test_a_dotted_import_can_come_first():
    program = (
        "import gluonlike.ndarray.random; from gluonlike.gluon.nn.conv_layers import Conv2D;"
        "from gluonlike.gluon.block import HybridBlock; import gluonlike as mx;"
        "print(Conv2D is mx.nn.Conv2D, HybridBlock is mx.gluon.nn.HybridBlock, mx.ndarray is mx.nd)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["True"] * 3


def test_mxnets_top_level_names():
    assert mx.context.cpu(1) is mx.cpu(1) is mx.Context("cpu", 1)
    assert isinstance(1.5, mx.base.numeric_types)
    with mx.name.Prefix("p_"):
        assert mx.gluon.nn.Dense(1).prefix == "p_dense0_"


def test_unknown_names_fail_in_the_usual_ways():
    assert not hasattr(mx, "missing")
    with pytest.raises(ModuleNotFoundError, match=r"gluonlike\.ndarray\.missing"):
        importlib.import_module("gluonlike.ndarray.missing")


CONTRIB_LEAVES = {
    "contrib.text.utils": "count_tokens_from_str",
    "contrib.text.vocab": "Vocabulary",
    "gluon.contrib.cnn.conv_layers": "DeformableConvolution",
    "gluon.contrib.data.sampler": "IntervalSampler",
    "gluon.contrib.data.text": "WikiText2",
    "gluon.contrib.nn.basic_layers": "SparseEmbedding",
    "gluon.contrib.rnn.conv_rnn_cell": "Conv2DLSTMCell",
    "gluon.contrib.rnn.rnn_cell": "LSTMPCell",
}


@pytest.mark.parametrize("root", ["gluonlike", "mxnet"])
@pytest.mark.parametrize("imports_first", [True, False])
def test_contribs_submodules_are_both_importable_and_attributes(root, imports_first):
    lines = ["import gluonlike", "gluonlike.alias_mxnet()", f"import {root}"]
    for path, name in CONTRIB_LEAVES.items():
        steps = [f"from {root}.{path} import {name}", f"found = {root}.{path}.{name}"]
        lines += [
            *(steps if imports_first else steps[::-1]),
            f"assert found is {name} is {root}.{path}.{name}",
        ]
    subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True)
