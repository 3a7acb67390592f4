import importlib
import subprocess
import sys

import pytest

import gluonlike as mx


@pytest.mark.parametrize(
    ("alias", "real"),
    [
        ("ndarray.random", "frontend.nd.random"),
        ("symbol.contrib", "frontend.sym.contrib"),
        ("gluon.nn.basic_layers", "nn.basic_layers"),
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
