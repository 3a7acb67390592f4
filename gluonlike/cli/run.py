"""`gluonlike run`."""

import argparse
import os
import subprocess
import sys

from gluonlike.compat.alias import STANDIN_FOLDER
from gluonlike.errors import ArgumentError

SUMMARY = "Run a Python program in which `import mxnet` gives gluonlike."
EXAMPLE = "gluonlike run train.py --epochs 3"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] (script.py | -m module) [argument ...]"
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="the script or module, and its arguments")


def run(arguments: argparse.Namespace) -> None:
    if not arguments.program:
        raise ArgumentError("Name the program to run, as in `gluonlike run train.py --epochs 3`.")
    if not arguments.is_module:
        os.stat(arguments.program[0])
    command = [sys.executable, *(["-m"] if arguments.is_module else []), *arguments.program]
    search_path = os.pathsep.join(filter(None, [str(STANDIN_FOLDER), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": search_path}
    if os.name == "nt":  # There, exec returns to the shell before the program ends.
        sys.exit(subprocess.call(command, env=environment))
    # A fresh interpreter gives the program its own `__main__`, signals, tracebacks and exit status.
    os.execve(sys.executable, command, environment)
