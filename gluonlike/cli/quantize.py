"""`gluonlike quantize`."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from gluonlike.cli.devices import add_device_option
from gluonlike.cli.images import Failure, find_images, read_image, without_controls
from gluonlike.cli.models import add_model_option, add_weights_option, load_model
from gluonlike.errors import MXNetError
from gluonlike.formats.model_files import arrays_path, graph_path
from gluonlike.model_zoo.pretrained import write_meta
from gluonlike.model_zoo.pretrained.meta import meta_path
from gluonlike.nd import NDArray
from gluonlike.quantization import layer_errors, quantize_net
from gluonlike.support.files import settled

SUMMARY = "Make an 8-bit form of an image model, for classify and detect."
EXAMPLE = "gluonlike quantize photos/ --model resnet50_v1b --out small"

_REPORTED_IMAGES = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", nargs="+", metavar="IMAGE", help="files or folders of images like those it will be used on")
    add_model_option(parser, default="resnet50_v1b")
    add_weights_option(parser)
    add("--out", required=True, metavar="PREFIX", help="the start of the names of the files to write")
    add("--overwrite", action="store_true", help="let --out replace an existing model")
    modes = "none", "naive", "entropy", "percentile"
    add("--mode", choices=modes, default="entropy", help="how ranges are chosen (default: entropy)")
    add("--dtype", choices=("auto", "int8", "uint8"), default="auto", help="of activations (default: auto)")
    add("--count", type=int, default=100, metavar="N", help="use N images, evenly spread (default: 100)")
    add("--exclude", action="append", metavar="PATTERN", help="leave the layers that match in float")
    add("--report", action="store_true", help="print each layer's error")
    add_device_option(parser)


def run(arguments: argparse.Namespace) -> None:
    prefix = os.path.expanduser(arguments.out)
    _check_options(arguments, prefix)
    found = find_images(arguments.images)
    count = min(arguments.count, len(found))
    net = load_model(arguments.model, arguments.device, arguments.weights)
    images = _Images([found[index * len(found) // count] for index in range(count)], net)
    quantized = quantize_net(
        net,
        arguments.dtype,
        exclude_layers_match=arguments.exclude,
        calib_data=images,
        calib_mode=arguments.mode,
        ctx=arguments.device,
    )
    write_meta(prefix, net.classes, net.preprocess)
    _, weights = quantized.export(prefix)
    if arguments.report:
        for line in str(layer_errors(net, quantized, images, _REPORTED_IMAGES)).splitlines():
            print(without_controls(line))
    megabytes = os.path.getsize(weights) / 1e6
    print(without_controls(f"Wrote {megabytes:.1f} MB of weights. Use them with --model {prefix}"))
    if images.failures:
        raise MXNetError(f"{len(images.failures)} of {count} could not be read, and were left out.")


def _check_options(arguments: argparse.Namespace, prefix: str) -> None:
    if arguments.count < 1:
        raise MXNetError(f"--count must be positive, but got {arguments.count}.")
    if not os.path.basename(prefix) or not os.path.isdir(os.path.dirname(prefix) or "."):
        raise MXNetError(
            f"--out must be a name in a folder that exists, such as ./small, but got '{prefix}'."
        )
    for path in graph_path(prefix), arrays_path(prefix, 0), meta_path(prefix):
        if os.path.exists(settled(path)) and not arguments.overwrite:
            raise MXNetError(f"'{path}' exists. Choose another --out, or add --overwrite.")


class _Images:
    """Each readable image as a batch of one. The others are named once."""

    def __init__(self, paths: Sequence[str | Failure], net: Any) -> None:
        self._paths, self._net = paths, net
        self.failures: set[Failure] = set()

    def __len__(self) -> int:
        return len(self._paths)

    def __iter__(self) -> Iterator[NDArray]:
        for path in self._paths:
            image = path if isinstance(path, Failure) else read_image(path)
            if not isinstance(image, Failure):
                yield self._net.preprocess(image).expand_dims(0)
            elif image not in self.failures:
                self.failures.add(image)
                print(f"gluonlike: {without_controls(image.message)}", file=sys.stderr)
