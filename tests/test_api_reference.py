"""The built API reference shows what users import, as its docstrings have it."""

import html
import inspect
import re
from urllib.parse import urldefrag

import pytest

from gluonlike import gluon, nd, sym
from tests.kernels.support import run_python


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    pytest.importorskip("pdoc")
    folder = tmp_path_factory.mktemp("api")
    # In its own process, because pdoc runs the modules' TYPE_CHECKING blocks.
    run_python(
        f"import runpy, sys; sys.argv[1:] = [{str(folder)!r}]; "
        "runpy.run_path('scripts/build_api.py', run_name='__main__')"
    )
    return folder


def text_of(page):
    return squeezed(html.unescape(re.sub("<[^>]*>", "", page.read_text(encoding="utf-8"))))


def squeezed(text):
    return re.sub(r"[\s`]|(?<!\S)- ", "", text)


def anchors_of(page):
    return set(re.findall(r' id="([^"]+)"', page.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    ("path", "module"),
    [("nd", nd), ("sym", sym), ("gluon/nn", gluon.nn), ("gluon/rnn", gluon.rnn), ("gluon/loss", gluon.loss)],
)
def test_every_operator_and_layer_is_there_with_its_whole_docstring(pages, path, module):
    page = pages / f"gluonlike/{path}.html"
    text, anchors = text_of(page), anchors_of(page)
    members = {name: getattr(module, name) for name in module.__all__}
    shown = {
        name: each for name, each in members.items() if inspect.isclass(each) or inspect.isfunction(each)
    }
    assert set(shown) <= anchors
    assert [name for name, each in shown.items() if squeezed(inspect.getdoc(each)) not in text] == []


@pytest.mark.parametrize(
    ("path", "start"),
    [
        ("nd", "def Convolution(data=None, weight=None, bias=None, kernel:"),
        ("nd", "def asnumpy(self)"),
        ("nd/linalg", "def gemm2("),
        ("gluon", "Trainer(params:"),
        ("gluon/nn", "Conv2D(channels: int, kernel_size:"),
        ("contrib/quantization", "def quantize_net("),
    ],
)
def test_signatures_are_shown(pages, path, start):
    assert squeezed(start) in text_of(pages / f"gluonlike/{path}.html")


def test_every_page_is_listed_and_no_link_is_broken(pages):
    anchors = {page: anchors_of(page) | {""} for page in pages.glob("gluonlike/**/*.html")}
    top = pages / "gluonlike.html"
    assert all(f'href="{page.relative_to(pages).as_posix()}"' in top.read_text("utf-8") for page in anchors)
    anchors[top] = anchors_of(top) | {""}
    broken = []
    for page in anchors:
        for link in set(re.findall(r'<a [^>]*href="([^":$]+)"', page.read_text("utf-8"))):
            path, anchor = urldefrag(link)
            if anchor not in anchors.get((page.parent / path).resolve() if path else page, ()):
                broken.append((page.name, link))
    assert broken == []
