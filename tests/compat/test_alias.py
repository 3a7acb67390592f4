"""The alias changes the whole process, so these tests run programs."""

import json
import multiprocessing
import os
import re
import subprocess
import sys
import types

import pytest

import gluonlike
from gluonlike.cli import main

PROGRAM = """
import importlib, json, multiprocessing, sys, types
import gluonlike

def describe(_):
    import mxnet.ndarray.random
    from mxnet.gluon.nn import Dense
    return [mxnet.__version__, Dense is gluonlike.nn.Dense, mxnet.nd.ones(3).sum().asscalar().item()]

def failure(code):
    try:
        exec(code, {})
    except Exception as error:
        return f"{type(error).__name__}: {error}"

if __name__ == "__main__":
    gluonlike.alias_mxnet()
    gluonlike.alias_mxnet()
    facts = {}
    for method in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context(method).Pool(1) as pool:
            facts[method] = pool.apply(describe, [None])
    for code in json.loads(sys.argv[1]):
        facts[code] = failure(code)
    ours = {id(m): m.__file__ for name, m in sys.modules.items() if name.startswith(("mxnet.", "gluonlike."))}
    facts["files"] = list(ours.values())
    facts["version"] = gluonlike.__version__
    print(json.dumps(facts))
"""

WORKING = [
    "from mxnet import np, npx; import mxnet.numpy.linalg, mxnet.numpy_extension; assert mxnet.numpy is np",
    "import numpy; assert numpy.float is float and numpy.zeros(1, numpy.int).dtype == int",
    "from mxnet.ndarray.ndarray import NDArray; import mxnet; assert NDArray is mxnet.nd.NDArray",
    "import mxnet as mx; assert mx.sym.symbol.Symbol is mx.sym.Symbol and mx.nd.op.relu is mx.nd.relu",
    "from mxnet.optimizer.optimizer import Adam",
    "from mxnet.gluon.nn.basic_layers import Activation, BatchNorm, Dense, HybridBlock, Sequential",
    "from mxnet.gluon.nn.conv_layers import Conv2D, MaxPool2D, _Conv, _Pooling",
    "from mxnet.gluon.block import _flatten, _regroup",
    "from mxnet.gluon.parameter import tensor_types",
    "from mxnet.contrib.ndarray import foreach",
    "import mxnet.gluon.model_zoo.vision.alexnet; assert callable(mxnet.gluon.model_zoo.vision.alexnet)",
    "from mxnet import autograd, base, context, engine, gluon, init, nd, runtime, test_utils, util",
    "import mxnet as mx; assert not hasattr(mx, 'missing') and 'nd' in dir(mx)",
    "import mxnet, gluonlike.compat.rnn as old; assert mxnet.rnn is old is not mxnet.gluon.rnn",
    "from mxnet.rnn.rnn_cell import LSTMCell; import mxnet; assert LSTMCell is mxnet.rnn.LSTMCell",
    "import mxnet; assert mxnet.initializer.NDArray is mxnet.nd.NDArray",
    "from mxnet.metric import ndarray, numpy; import mxnet; assert ndarray is mxnet.nd and numpy.pi > 3",
    "from mxnet.gluon.data.dataloader import nd, context; assert nd.ones(1).context is context.cpu()",
    "import mxnet; assert type(mxnet.cpu()).__module__ == 'mxnet.context'",
    "import mxnet, pickle; assert b'mxnet' not in pickle.dumps([mxnet.cpu(), mxnet.nd.ones(1)])",
    "import mxnet, pickle; assert pickle.loads(pickle.dumps(mxnet.cpu(1))) is mxnet.cpu(1)",
    "import mxnet, pydoc; assert pydoc.locate('mxnet.nd.array') is mxnet.nd.array",
    "import mxnet, pydoc; assert pydoc.locate('mxnet.context.Context') is mxnet.Context",
    "import mxnet, pydoc; assert pydoc.locate('mxnet.cpu') is mxnet.cpu and not pydoc.locate('mxnet.no')",
    """
import importlib
from gluonlike.compat.reexports import _IMPORTED
for path in _IMPORTED:
    module = importlib.import_module(f"mxnet.{path}")
    assert all(getattr(module, name) is not None for name in module.__getattr__.paths)
""",
]
FAILING = {
    "from mxnet.contrib import amp; amp.list_fp32_ops": "AttributeError: gluonlike has no amp.list_fp32_ops",
    "import mxnet.missing": "ModuleNotFoundError: gluonlike .* has no 'mxnet.missing'",
    "import mxnet.gluon.nn.missing": "ModuleNotFoundError: gluonlike .* has no 'mxnet.gluon.nn.missing'",
    "from mxnet import missing": "ImportError: cannot import name 'missing' from 'mxnet' .*gluonlike",
    "from mxnet.metric import missing": "ImportError: cannot import name 'missing' from 'gluonlike",
    "from mxnet.gluon.nn import Missing": "ImportError: cannot import name 'Missing' from 'gluonlike.nn'",
    "from mxnet.gluon.nn.basic_layers import Missing": "ImportError: .* 'Missing' from 'gluonlike",
}


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    script = tmp_path_factory.mktemp("alias") / "program.py"
    script.write_text(PROGRAM)
    done = python(script, json.dumps([*WORKING, *FAILING]))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_workers_have_the_alias(facts, method):
    assert facts[method] == ["1.9.1", True, 3]


@pytest.mark.parametrize("code", WORKING)
def test_mxnets_paths_resolve(facts, code):
    assert facts[code] is None


@pytest.mark.parametrize("code", FAILING)
def test_a_missing_name_is_laid_at_gluonlikes_door(facts, code):
    assert re.match(FAILING[code], facts[code])


def test_no_module_runs_twice(facts):
    assert len(set(facts["files"])) == len(facts["files"]) > 100


def test_gluonlike_keeps_its_own_version(facts):
    assert facts["version"] == gluonlike.__version__


def test_an_mxnet_that_is_already_imported_is_not_replaced(monkeypatch):
    monkeypatch.setitem(sys.modules, "mxnet", types.ModuleType("mxnet"))
    with pytest.raises(gluonlike.MXNetError, match="already imported"):
        gluonlike.alias_mxnet()


@pytest.mark.parametrize("program", [["train.py"], ["-m", "train"]])
def test_run_passes_on_arguments_exit_status_and_the_alias(tmp_path, program):
    (tmp_path / "installed").mkdir()
    (tmp_path / "installed" / "mxnet.py").write_text("raise ImportError('the real one')")
    (tmp_path / "installed" / "helper.py").write_text("")
    (tmp_path / "train.py").write_text(
        "import subprocess, sys, helper, mxnet\n"
        "print(__name__, mxnet.__version__, *sys.argv[1:], flush=True)\n"
        "subprocess.run([sys.executable, '-c', 'import mxnet; print(mxnet.cpu())'])\n"
        "sys.exit(3)"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    arguments = ["--", "--help", "-m", "--version"]
    done = python("-m", "gluonlike", "run", *program, *arguments, cwd=tmp_path, env=environment)
    assert done.stdout.split() == ["__main__", "1.9.1", *arguments, "cpu(0)"], done.stderr
    assert done.returncode == 3


@pytest.mark.parametrize(
    ("arguments", "message"), [([], "Name the program"), (["no.py"], "'no.py': No such")]
)
def test_run_needs_a_program(arguments, message, capsys):
    assert main(["run", *arguments]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("has_mxnet", [True, False])
def test_a_child_python_without_gluonlike_gets_its_own_mxnet(tmp_path, has_mxnet):
    if has_mxnet:
        (tmp_path / "site" / "mxnet").mkdir(parents=True)
        (tmp_path / "site" / "mxnet" / "__init__.py").write_text("from mxnet.base import origin")
        (tmp_path / "site" / "mxnet" / "base.py").write_text("origin = 'its own'")
    # Without `site`, and with only the first entry of the path, it is another environment.
    (tmp_path / "parent.py").write_text(
        "import os, subprocess, sys\n"
        "os.environ['PYTHONPATH'] = os.environ['PYTHONPATH'].split(os.pathsep)[0] + os.pathsep + 'site'\n"
        "subprocess.run([sys.executable, '-S', '-c', 'import mxnet; print(mxnet.origin)'])"
    )
    done = python("-m", "gluonlike", "run", "parent.py", cwd=tmp_path)
    assert ("its own" if has_mxnet else "No module named 'mxnet'") in done.stdout + done.stderr
