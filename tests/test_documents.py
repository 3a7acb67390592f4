"""The code in the README and under docs/ really runs, and their links lead somewhere."""

import re
import textwrap
from pathlib import Path

import pytest

from tests.kernels.support import run_python
from tests.links import broken_links, pages_in
from tests.page_runner import PageRunner, blocks_of

ROOT = Path(__file__).parent.parent

HAVE_THEIR_OWN_TESTS = {"architecture.md", "hybridize.md"}
PAGES = [
    name
    for page in sorted((ROOT / "docs").rglob("*.md"))
    if (name := page.relative_to(ROOT / "docs").as_posix()) not in HAVE_THEIR_OWN_TESTS and blocks_of(page)
]


def python_blocks(name):
    return [code for _, code in blocks_of(ROOT / name)]


@pytest.fixture(scope="module")
def runner():
    with PageRunner() as runner:
        yield runner


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_on_a_page_run(page, runner, tmp_path):
    (tmp_path / "novel.txt").write_text("It was a dark and stormy night.\n" * 120)  # The reader's own text.
    status, output = runner.run(ROOT / "docs" / page, tmp_path)
    assert status == 0, output


def test_a_failing_example_is_reported_with_its_line(runner, tmp_path):
    (page := tmp_path / "page.md").write_text("```python\nx = 0\n```\n\n  ```python\n  1 / x\n  ```\n")
    status, output = runner.run(page, tmp_path)
    assert status == 1
    assert 'page.md", line 6' in output
    assert "ZeroDivisionError" in output


def test_the_readme_example_learns():
    (code,) = python_blocks("README.md")
    assert float(run_python("import gluonlike; gluonlike.random.seed(0)\n" + code)) < 0.05  # From about 1.


def test_the_example_operator_and_kernel_work():
    operator, kernel = python_blocks("docs/architecture.md")
    definitions = """
        from gluonlike.core.op import Op
        from gluonlike.kernels.registry import implements
        from gluonlike.kernels.cpu.llvm.builder import Builder
        from gluonlike.kernels.cpu.llvm.function import kernel
        from gluonlike.kernels.cpu.llvm.values import Int, Pointer
        from gluonlike.ops.elementwise import Elementwise

        class ReverseRows(Op, name="reverse_rows"):
            def infer(self, data):
                return data
    """
    use = """
        from gluonlike import nd
        rows = nd.reverse_rows(nd.array([[2], [0.25], [-1]]).tile((1, 20_001)))
        print(nd.softshrink(rows)[:, -1].asnumpy().tolist())
    """
    code = "\n".join([textwrap.dedent(definitions), operator, kernel, textwrap.dedent(use)])
    assert run_python(code) == "[-0.5, 0.0, 1.5]"


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text())
    assert "compiler/plan.py" in paths
    assert [path for path in paths if not (ROOT / "gluonlike" / path).exists()] == []


def test_relative_links_and_anchors_resolve():
    pages = pages_in(ROOT)
    assert {ROOT / "README.md", ROOT / "docs/gpu.md", ROOT / "tutorials/1_first_network.ipynb"} <= set(pages)
    assert [f"{page.relative_to(ROOT)}: {link}" for page in pages for link in broken_links(page)] == []


def test_broken_links_are_found(tmp_path):
    (tmp_path / "my page.md").write_text(
        "# Options of `train-lm`, again\n# Use\n# Use\n```\n# Comment\n```\n"
    )
    good = [
        "#top",
        "https://example.org/a#b",
        ".",
        "my%20page.md#options-of-train-lm-again",
        "my%20page.md#use-1",
    ]
    bad = ["#bottom", "absent.md", "my%20page.md#comment", "my%20page.md#use-2"]
    rows = "".join(f"| [text]({link}) |\n" for link in good + bad)
    (page := tmp_path / "page.md").write_text(
        f"# Top\n\n`[code](no.md)` ![](absent.png)\n\n| A |\n|---|\n{rows}"
    )
    assert broken_links(page) == ["absent.png", *bad]
