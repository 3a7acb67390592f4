"""The `--device` option."""

import argparse
import re

from gluonlike.core.context import Context, array_namespace, num_gpus
from gluonlike.errors import DeviceError
from gluonlike.support import job
from gluonlike.support.messages import for_command


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=_device, default="cpu", help="cpu, gpu or gpu:INDEX (default: cpu)")


def _device(text: str) -> Context:
    if not (match := re.fullmatch(r"(cpu|gpu)(?::(\d+)|\((\d+)\))?", text.lower())):
        raise argparse.ArgumentTypeError(f"expected cpu, gpu or gpu:INDEX, but got {text!r}")
    # A scheduler may show each rank only its own GPU.
    own = job.launched_local_rank() % max(num_gpus(), 1) if match[1] == "gpu" else 0
    device = Context(match[1], int(match[2] or match[3] or own))
    try:
        with for_command({}):
            array_namespace(device)
    except DeviceError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return device
