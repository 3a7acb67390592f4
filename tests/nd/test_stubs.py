import subprocess
import sys
from pathlib import Path

import pytest

from gluonlike import nd

ROOT = Path(__file__).parents[2]
START = """
import gluonlike as mx
from gluonlike import nd, sym
def hybrid_forward(self, F: mx.Namespace, x):
    """


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    jedi = pytest.importorskip("jedi")
    jedi.settings.cache_directory = tmp_path_factory.mktemp("jedi")
    project, environment = jedi.Project(ROOT), jedi.InterpreterEnvironment()
    return lambda line: jedi.Script(START + line, project=project, environment=environment)


def test_the_stubs_are_fresh():
    check = subprocess.run(
        [sys.executable, "scripts/generate_stubs.py", "--check"], cwd=ROOT, capture_output=True, text=True
    )
    assert check.returncode == 0, check.stderr


def test_an_editor_offers_all_of_nd(editor):
    assert {completion.name for completion in editor("nd.").complete()} >= set(nd.__all__)


@pytest.mark.parametrize(
    ("call", "start", "words"),
    [
        ("nd.sum(", ["data", "axis", "keepdims"], "The sum over"),
        ("F.Convolution(", ["data", "weight", "bias", "kernel"], "cross-correlation"),
        ("sym.concat(", ["data", "dim", "name"], "one after another"),
        ("F.random.uniform(", ["low", "high", "shape"], "evenly"),
        ("F.zeros(", ["shape", "ctx"], "zeros"),
        ("mx.nd.linalg.gemm2(", ["A", "B", "transpose_a"], "alpha"),
    ],
)
def test_an_editor_shows_signatures_and_docstrings(editor, call, start, words):
    (signature,) = editor(call).get_signatures()
    assert [parameter.name for parameter in signature.params][: len(start)] == start
    assert words in signature.docstring(raw=True)
