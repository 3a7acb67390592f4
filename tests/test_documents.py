"""The code in the README and in the architecture page really runs."""

import re
import textwrap
from pathlib import Path

from tests.kernels.support import run_python

ROOT = Path(__file__).parent.parent


def python_blocks(name):
    return re.findall(r"```python\n(.*?)```", (ROOT / name).read_text(), re.DOTALL)


def test_the_readme_example_learns():
    (code,) = python_blocks("README.md")
    assert float(run_python("import gluonlike; gluonlike.random.seed(0)\n" + code)) < 0.05  # From about 1.


def test_the_example_operator_and_kernel_work():
    operator, kernel = map(textwrap.dedent, python_blocks("docs/architecture.md"))
    definitions = """
        from gluonlike.core.op import Op
        from gluonlike.kernels.binding import implements
        from gluonlike.kernels.jit.builder import Builder
        from gluonlike.kernels.jit.function import kernel
        from gluonlike.kernels.jit.values import Int, Pointer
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
