"""Runs the Python blocks of a Markdown page as one program, in a fork of a warm process."""

import contextlib
import json
import multiprocessing
import os
import re
import subprocess
import sys
import textwrap
import types
from pathlib import Path

OUTPUT = "page-output.txt"


def blocks_of(page):
    """For each ```python block, the number of lines before its code, and the code."""
    text = page.read_text(encoding="utf8")
    found = re.finditer(r"```python\n(.*?)```", text, re.DOTALL)
    return [(text.count("\n", 0, block.start(1)), textwrap.dedent(block[1])) for block in found]


class PageRunner(contextlib.AbstractContextManager):
    def __init__(self):
        self._server = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def run(self, page, folder):
        """The exit status and the output of the page's code, run in `folder`."""
        print(json.dumps([str(page), str(folder)]), file=self._server.stdin, flush=True)
        return int(self._server.stdout.readline()), (folder / OUTPUT).read_text(encoding="utf8")

    def __exit__(self, *error):
        self._server.communicate()


def _run_page(page, folder):
    os.chdir(folder)
    os.environ.update(MXNET_HOME=folder, HF_HUB_OFFLINE="1")
    with open(OUTPUT, "w") as output:
        for stream in sys.stdout, sys.stderr:
            os.dup2(output.fileno(), stream.fileno())
    sys.modules["gluonlike"].random.seed(0)
    main = sys.modules["__main__"] = types.ModuleType(
        "__main__"
    )  # So that the page's classes can be pickled.
    for lines_before, code in blocks_of(Path(page)):
        exec(compile("\n" * lines_before + code, page, "exec"), vars(main))


def _serve():
    for module in "gluon", "kernels.cpu", "model_zoo", "training":
        __import__(f"gluonlike.{module}")
    for request in sys.stdin:
        child = multiprocessing.get_context("fork").Process(target=_run_page, args=json.loads(request))
        child.start()
        child.join()
        print(child.exitcode, flush=True)


if __name__ == "__main__":
    _serve()
