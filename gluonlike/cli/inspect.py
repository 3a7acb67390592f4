"""`gluonlike inspect`."""

import argparse
import re
from pathlib import Path

from gluonlike import MXNetError
from gluonlike.model_zoo.inspection import Inspection, inspect_file
from gluonlike.support.messages import aligned, printable

SUMMARY = "List a checkpoint's arrays and operators, and say whether it can run."
EXAMPLE = "gluonlike inspect model-symbol.json --shape 1,3,224,224"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a -symbol.json, .params, .safetensors or .states file, or a language model")
    add("--params", type=Path, metavar="FILE", help="a graph's arrays (default: the last epoch beside it)")
    add("--symbol", type=Path, metavar="FILE", help="the arrays' graph (default: the one beside them)")
    add(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="[NAME=]SIZES",
        help="run the graph on zeros of this shape, such as 1,3,224,224; repeat it for several inputs",
    )


def run(arguments: argparse.Namespace) -> None:
    found = inspect_file(arguments.file, arguments.symbol, arguments.params, dict(arguments.shape))
    print(*_arrays(found), *_operators(found), sep="\n")
    if found.obstacle:
        raise MXNetError(printable(f"It cannot run: {found.obstacle}"))
    print(printable(found.verdict))


def _shape(text: str) -> tuple[str | None, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    if not re.fullmatch(r"[1-9][0-9]*([,x][1-9][0-9]*)*", sizes):
        raise argparse.ArgumentTypeError(
            f"expected positive sizes such as data=1,3,224,224, but got {text!r}"
        )
    return name or None, tuple(map(int, re.split("[,x]", sizes)))


def _arrays(found: Inspection) -> list[str]:
    if found.arrays_file is None:
        return []
    rows = [
        [array.name, str(array.type.dtype), str(array.type.shape), "" if array.is_finite else "not finite"]
        for array in found.arrays
    ]
    count = sum(array.type.size for array in found.arrays)
    heading = f"{found.arrays_file}: {len(rows):,} arrays of {count:,} numbers"
    return [printable(heading), *(f"  {line}" for line in aligned(rows)), ""]


def _operators(found: Inspection) -> list[str]:
    if found.graph_file is None:
        return []
    rows = [
        [name, str(count), "not in gluonlike" if name in found.unknown_operators else ""]
        for name, count in found.operators.most_common()
    ]
    heading = f"{found.graph_file}: {found.operators.total():,} operators"
    return [printable(heading), *(f"  {line}" for line in aligned(rows, right=[1])), ""]
