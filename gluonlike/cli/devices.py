"""The `--device` option."""

import argparse
import re

from gluonlike.core.context import Context, array_namespace
from gluonlike.core.errors import DeviceError


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=_device, default="cpu", help="cpu, gpu or gpu:INDEX (default: cpu)")


def _device(text: str) -> Context:
    if not (match := re.fullmatch(r"(cpu|gpu)(?::(\d+)|\((\d+)\))?", text.lower())):
        raise argparse.ArgumentTypeError(f"expected cpu, gpu or gpu:INDEX, but got {text!r}")
    device = Context(match[1], int(match[2] or match[3] or 0))
    try:
        array_namespace(device)
    except DeviceError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return device
